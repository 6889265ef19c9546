#include "limited.h"

#include <signal.h>
#include <stdio.h>
#include <string.h>

#include "tests/system/server/processes.h"

struct path {
    char text[64];
};

static struct path write_config(const struct farm *farm, const char *config)
{
    struct path path;
    snprintf(path.text, sizeof(path.text), "%s/limits.yaml", farm->folder);
    FILE *file = fopen(path.text, "w");
    assert_non_null(file);
    fputs(config, file);
    assert_int_equal(fclose(file), 0);
    return path;
}

struct farm *limited_start(void **state, const char *config)
{
    return limited_start_with_cores(state, config, NULL);
}

struct farm *limited_start_with_cores(void **state, const char *config, const char *cores)
{
    struct farm *farm = *state = farm_prepare(true);
    struct path path = write_config(farm, config);
    const char *const *arguments =
        ARGUMENTS("--config", path.text, cores ? "--cores" : NULL, cores);
    farm_open(farm, &(struct farm_options){.arguments = arguments});
    return farm;
}

static unsigned count_reloads(const struct farm *farm)
{
    struct buffer log = buffer_from_descriptor(farm->broker.err_descriptor);
    assert_null(strstr(buffer_text(&log), "keeping the old"));
    unsigned count = 0;
    for (const char *at = buffer_text(&log); (at = strstr(at, "reloaded the")) != NULL; at++) {
        count++;
    }
    buffer_free(&log);
    return count;
}

void limited_reload(struct farm *farm, const char *config)
{
    unsigned before = count_reloads(farm);
    write_config(farm, config);
    kill(farm->broker.pid, SIGHUP);
    for (unsigned turns = 0; count_reloads(farm) == before;) {
        keep_waiting(&turns, "the configuration to be reloaded");
    }
}

json_t *limited_assert(struct test_place place, struct peer *peer, uint64_t id, const char *setting)
{
    json_t *response = peer_await(peer, id);
    json_t *error = json_at(response, "error");
    if (error == NULL || strcmp(text_at(error, "code"), "limit") != 0) {
        test_fail_at(place, "expected a refusal by %s, got %.600s", setting,
                     json_dumps(response, 0));
    }
    test_assert_contains(place, text_at(error, "message"), setting);
    char key[32];
    snprintf(key, sizeof(key), "%.*s", (int)strcspn(setting, " "), setting);
    assert_text_at(error, "limit", key);
    return error;
}
