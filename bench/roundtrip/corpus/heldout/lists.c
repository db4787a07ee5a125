//// case list_remove_below
struct item {
    int value;
    struct item *next;
};
//// function
int list_remove_below(struct item **at, int limit) {
    int removed = 0;
    while (*at) {
        struct item *it = *at;
        if (it->value < limit) {
            *at = it->next;
            free(it);
            removed++;
        } else
            at = &it->next;
    }
    return removed;
}
//// driver
static void drive_list_remove_below(void) {
    each_array (a, n) {
        make_list(item, l, a, n);
        show(list_remove_below(&l, 5));
        for (; l; l = l->next)
            show(l->value);
    }
}

//// case list_insert_sorted
struct entry {
    int64_t value;
    struct entry *next;
};
//// function
struct entry *list_insert_sorted(struct entry *head, int64_t value) {
    struct entry *e = malloc(sizeof *e);
    e->value = value;
    if (!head || head->value >= value) {
        e->next = head;
        return e;
    }
    struct entry *p = head;
    while (p->next && p->next->value < value)
        p = p->next;
    e->next = p->next;
    p->next = e;
    return head;
}
//// driver
static void drive_list_insert_sorted(void) {
    struct entry *l = NULL;
    each_wide (x)
        l = list_insert_sorted(l, x);
    for (; l; l = l->next)
        show(l->value);
}

//// case list_has_cycle
struct hop {
    int value;
    struct hop *next;
};
//// function
bool list_has_cycle(const struct hop *slow) {
    const struct hop *fast = slow;
    while (fast && fast->next) {
        slow = slow->next;
        fast = fast->next->next;
        if (slow == fast)
            return true;
    }
    return false;
}
//// driver
static void drive_list_has_cycle(void) {
    each_array (a, n) {
        make_list(hop, l, a, n);
        show(list_has_cycle(l));
        if (n > 2)
            l->next->next->next = l;
        show(list_has_cycle(l));
    }
}

//// case tree_height
struct twig {
    struct twig *left, *right;
    int key;
};
//// function
int tree_height(const struct twig *t) {
    if (!t)
        return 0;
    int l = tree_height(t->left), r = tree_height(t->right);
    return 1 + (l > r ? l : r);
}
//// driver
static void drive_tree_height(void) {
    each_array (a, n) {
        make_tree(twig, t, a, n);
        show(tree_height(t));
    }
}

//// case tree_in_order
struct knot {
    int key;
    struct knot *left, *right;
};
//// function
int tree_in_order(const struct knot *t, int *out) {
    const struct knot *stack[80];
    int depth = 0, n = 0;
    while (t || depth) {
        for (; t; t = t->left)
            stack[depth++] = t;
        t = stack[--depth];
        out[n++] = t->key;
        t = t->right;
    }
    return n;
}
//// driver
static void drive_tree_in_order(void) {
    int o[80];
    each_array (a, n) {
        make_tree(knot, t, a, n);
        int k = tree_in_order(t, o);
        show_array(o, k);
    }
}

//// case tree_range_sum
struct stem {
    struct stem *left;
    int key;
    struct stem *right;
};
//// function
int tree_range_sum(const struct stem *t, int lo, int hi) {
    if (!t)
        return 0;
    if (t->key < lo)
        return tree_range_sum(t->right, lo, hi);
    if (t->key > hi)
        return tree_range_sum(t->left, lo, hi);
    return t->key + tree_range_sum(t->left, lo, hi) + tree_range_sum(t->right, lo, hi);
}
//// driver
static void drive_tree_range_sum(void) {
    each_array (a, n) {
        make_tree(stem, t, a, n);
        show(tree_range_sum(t, -30, 55));
    }
}

//// case trie_add
struct trie {
    struct trie *child[26];
    int words;
};
//// function
int trie_add(struct trie *t, const char *word) {
    for (; *word; word++) {
        if (*word < 'a' || *word > 'z')
            continue;
        struct trie **next = &t->child[*word - 'a'];
        if (!*next && !(*next = calloc(1, sizeof **next)))
            return -1;
        t = *next;
    }
    return ++t->words;
}
//// driver
static void drive_trie_add(void) {
    struct trie t = {0};
    each_text (s) {
        show(trie_add(&t, s));
        show(trie_add(&t, "a"));
    }
}
