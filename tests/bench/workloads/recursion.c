/* Calls and returns: a balanced tree built and walked recursively, and the eight queens. */
#include "tests/bench/workload.h"

#include <stddef.h>

enum {
    TREE_KEYS = 400,
    QUEENS = 8,
};

struct node {
    struct node *children[2];
    uint32_t key;
    int height;
};

static struct node nodes[TREE_KEYS];

static int height(const struct node *node)
{
    return node != NULL ? node->height : 0;
}

static void measure(struct node *node)
{
    int left = height(node->children[0]);
    int right = height(node->children[1]);
    node->height = 1 + (left > right ? left : right);
}

/* Makes the child on `side` the root. */
static struct node *rotate(struct node *node, int side)
{
    struct node *child = node->children[side];
    node->children[side] = child->children[!side];
    child->children[!side] = node;
    measure(node);
    measure(child);
    return child;
}

/* NOLINTBEGIN(misc-no-recursion): it is what this workload measures */
static struct node *insert(struct node *root, struct node *leaf)
{
    if (root == NULL) {
        return leaf;
    }
    int side = leaf->key > root->key;
    struct node *child = insert(root->children[side], leaf);
    root->children[side] = child;
    if (child->height - height(root->children[!side]) < 2) {
        measure(root);
        return root;
    }
    if (height(child->children[!side]) > height(child->children[side])) {
        root->children[side] = rotate(child, !side);
    }
    return rotate(root, side);
}

static uint32_t walk(const struct node *node)
{
    if (node == NULL) {
        return 1;
    }
    return mix(walk(node->children[0]), node->key) + 3 * walk(node->children[1]);
}

static uint32_t place_queens(uint32_t columns, uint32_t rising, uint32_t falling)
{
    const uint32_t all = (1U << QUEENS) - 1;
    uint32_t solutions = columns == all;
    for (uint32_t safe = all & ~(columns | rising | falling); safe != 0; safe &= safe - 1) {
        uint32_t queen = safe & (0 - safe);
        solutions += place_queens(columns | queen, (rising | queen) << 1, (falling | queen) >> 1);
    }
    return solutions;
}
/* NOLINTEND(misc-no-recursion) */

static uint32_t run(uint32_t rounds)
{
    uint32_t seed = 5;
    uint32_t checksum = 0;
    for (uint32_t round = 0; round < rounds; round++) {
        struct node *root = NULL;
        for (int i = 0; i < TREE_KEYS; i++) {
            nodes[i] = (struct node){.key = next_random(&seed), .height = 1};
            root = insert(root, &nodes[i]);
        }
        checksum = mix(checksum, walk(root));
        checksum = mix(checksum, place_queens(0, 1U << round % QUEENS, 0));
    }
    return checksum;
}

const struct workload workload_recursion = {"recursion", "call-heavy", 800, run};
