/* What the tests of the verbs fuzz and try_input share. They are one program with one farm. */
#pragma once

#include "../limits/limited.h"

/* The first takes the image's id. */
#define START "'start': {'board': 'stm32f4_discovery', 'images': ['%s']}"
#define TARGET "'target': {'fail_at': ['add']}"
#define HINT "'words': ['add 1\\n']"
#define NO_LIMITS "defaults: {}"
#define ENDLESS "'time_ms': '18446744073709551615'"

/* Makes the example shell the farm's image, and has its peer keep events. */
void prepare_for_searches(struct farm *farm);

/* Reads events until one tells of this many failures, and returns its counts. */
json_t *await_failures(struct peer *peer, uint64_t count);

/* test_corpus.c */
void the_corpus_of_every_release_opens(void **state);
void a_damaged_corpus_is_refused(void **state);
void a_saved_corpus_resumes_after_a_restart(void **state);

/* test_workers.c */
void workers_hear_of_each_others_finds(void **state);
void a_lying_worker_ends_the_search(void **state);
void a_lost_worker_loses_nothing(void **state);
void what_a_worker_sends_is_bounded(void **state);
void a_second_cancel_does_not_wait(void **state);
void a_lying_try_loses_its_session(void **state);
void a_try_has_its_session_to_itself(void **state);
void a_limit_cuts_a_try_short(void **state);
