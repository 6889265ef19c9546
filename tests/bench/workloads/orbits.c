/* Single-precision arithmetic: bodies that attract each other in a box, seen through a camera. */
#include "tests/bench/workload.h"

#include <math.h>

enum {
    BODIES = 16,
    AXES = 3,
};

struct body {
    float position[AXES];
    float velocity[AXES];
    float mass;
};

static const float time_step = 0.01F;
static const float softening = 0.05F;
static const float wall = 2.0F;
static const float camera[AXES][AXES + 1] = {
    {0.8F, 0.01F, -0.6F, 0.1F},
    {0.36F, 0.8F, 0.48F, -0.2F},
    {0.48F, -0.6F, 0.64F, 6.0F},
};

static struct body bodies[BODIES];

static void attract(struct body *a, struct body *b)
{
    float offset[AXES];
    float square = softening;
    for (int axis = 0; axis < AXES; axis++) {
        offset[axis] = b->position[axis] - a->position[axis];
        square += offset[axis] * offset[axis];
    }
    float pull = time_step / (square * sqrtf(square));
    for (int axis = 0; axis < AXES; axis++) {
        a->velocity[axis] += offset[axis] * b->mass * pull;
        b->velocity[axis] -= offset[axis] * a->mass * pull;
    }
}

static void move(struct body *body)
{
    for (int axis = 0; axis < AXES; axis++) {
        body->position[axis] += body->velocity[axis] * time_step;
        if (fabsf(body->position[axis]) > wall) {
            body->position[axis] = body->position[axis] > 0.0F ? wall : -wall;
            body->velocity[axis] *= -0.9F;
        }
    }
}

/* The body's place on a screen. */
static uint32_t project(const struct body *body)
{
    float seen[AXES];
    for (int row = 0; row < AXES; row++) {
        seen[row] = camera[row][AXES];
        for (int axis = 0; axis < AXES; axis++) {
            seen[row] += camera[row][axis] * body->position[axis];
        }
    }
    int32_t x = (int32_t)(seen[0] / seen[2] * 1000.0F);
    int32_t y = (int32_t)(seen[1] / seen[2] * 1000.0F);
    return (uint32_t)(y * 4096 + x);
}

static float random_fraction(uint32_t *seed)
{
    return (float)(next_random(seed) % 10000) / 10000.0F;
}

static uint32_t run(uint32_t rounds)
{
    uint32_t seed = 10;
    for (int i = 0; i < BODIES; i++) {
        bodies[i].mass = 0.1F + random_fraction(&seed);
        for (int axis = 0; axis < AXES; axis++) {
            bodies[i].position[axis] = 2.0F * random_fraction(&seed) - 1.0F;
            bodies[i].velocity[axis] = random_fraction(&seed) - 0.5F;
        }
    }
    uint32_t checksum = 0;
    for (uint32_t round = 0; round < rounds; round++) {
        for (int i = 0; i < BODIES; i++) {
            for (int other = i + 1; other < BODIES; other++) {
                attract(&bodies[i], &bodies[other]);
            }
            move(&bodies[i]);
            checksum = mix(checksum, project(&bodies[i]));
        }
    }
    return checksum;
}

const struct workload workload_orbits = {"orbits", "float", 10000, run};
