/* The tools that a model is offered. A tool is a row that names verbs and picks their fields; its
 * schema, its requests and its result all follow from the verbs' descriptors. */
#pragma once

#include <jansson.h>
#include <protobuf-c/protobuf-c.h>
#include <stdbool.h>

enum mcp_transport {
    MCP_STDIO, /* firmware is a local file */
    MCP_HTTP,  /* firmware is uploaded, and no file is ever opened */
};

struct mcp_job;

/* Why a call failed, in words that let a model mend it. */
struct mcp_problem {
    char text[2048];
};

/* Returns false. */
__attribute__((format(printf, 2, 3))) bool mcp_problem(struct mcp_problem *problem,
                                                       const char *format, ...);

enum mcp_detail {
    MCP_DESCRIBED, /* a message's fields have their own descriptions */
    MCP_TERSE,     /* they have none, as the help covers them */
    MCP_OPAQUE,    /* they are not listed, as another tool has them */
};

enum mcp_need {
    MCP_OPTIONAL,
    MCP_REQUIRED,
    MCP_REQUIRED_IN_STEP, /* only if its step is taken */
};

struct mcp_argument {
    /* Of the verb's request, or "outer.inner" for a field of a message, or of each in a list. NULL
     * for a text that only the step's `prepare` or `finish` reads. */
    const char *field;
    const char *in;   /* a message of the request that has `field`, in place of the request */
    const char *help; /* by default the field's comment */
    const char *name; /* by default the field's, as forms.h has it */
    enum mcp_need need;
    enum mcp_detail detail;
    bool is_list;       /* without a field: it is a list of texts */
    bool counts_from_0; /* a number is offered as text, since a 0 would count as left out */
    const char *blank;  /* a word that stands for leaving the field empty */
    unsigned preset;    /* for a number, in place of the verb's default */
    unsigned most;      /* a larger number is lowered to this, and `finish` says how to go on */
};

/* What a step's `finish` works on. */
struct mcp_outcome {
    const json_t *arguments;
    const char *session;
    const ProtobufCMessage *request;
    const ProtobufCMessage *reply;
    json_t *brief;  /* the reply as brief.h writes it, which then goes into `result` */
    json_t *result; /* the tool's */
    struct mcp_problem *problem;
};

/* One request. It gets the call's session, if the verb takes one. Lists of names have spaces. */
struct mcp_step {
    const char *verb;
    const struct mcp_argument *arguments; /* up to one with neither field nor name */
    const char *when;                     /* only if one of these arguments is given */
    const char *unless;                   /* only if none of these is */
    bool takes_firmware;                  /* see firmware.h */
    const char *keep;                     /* of the reply's fields, only these */
    const char *id_as;                    /* the result's name for the reply's `id` */
    const char *into;                     /* the result's field for all of the reply */
    /* Completes the request. For a step that takes firmware, it also sees to that. */
    bool (*prepare)(struct mcp_job *job, json_t *request);
    bool (*finish)(const struct mcp_outcome *outcome);
};

enum mcp_effect {
    MCP_READS,
    MCP_ADDS,     /* it makes something, or lets a session go on */
    MCP_DESTROYS, /* state may be lost for good */
};

enum mcp_session_use {
    MCP_NO_SESSION,
    MCP_NEEDS_SESSION,
    MCP_MAY_HAVE_SESSION,
};

enum {
    MCP_TOOL_MAX_STEPS = 4
};

struct mcp_tool {
    const char *name;
    const char *description;
    enum mcp_effect effect;
    enum mcp_session_use session;
    bool mints_upload;  /* it is offered over HTTP only */
    const char *narrow; /* how to ask for less; NULL if the result is bounded otherwise */
    struct mcp_step steps[MCP_TOOL_MAX_STEPS + 1];
};

/* In the order of tools/list, up to one without a name. */
extern const struct mcp_tool mcp_tools[];

/* The verbs that are no tool's step, and why; up to a NULL `verbs`. */
struct mcp_omission {
    const char *verbs;
    const char *reason;
};

extern const struct mcp_omission mcp_omissions[];

const char *mcp_instructions(enum mcp_transport transport);

static inline bool mcp_tool_is_offered(const struct mcp_tool *tool, enum mcp_transport transport)
{
    return !tool->mints_upload || transport == MCP_HTTP;
}

static inline bool mcp_argument_exists(const struct mcp_argument *argument)
{
    return argument != NULL && (argument->field != NULL || argument->name != NULL);
}

/* Whether a list with spaces, which may be NULL, has the word. */
bool mcp_words_have(const char *words, const char *word);

/* A new list: the value if it is one, and else of the value, or empty for NULL. */
json_t *mcp_list_of(json_t *value);

/* A member that has been accepted as an unsigned number, which may be in a text; else 0. */
uint64_t mcp_number_in(const json_t *object, const char *key);
