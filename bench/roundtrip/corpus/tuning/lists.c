//// case list_total
struct link {
    int value;
    struct link *next;
};
//// function
int list_total(const struct link *l) {
    int total = 0;
    for (; l; l = l->next)
        total += l->value;
    return total;
}
//// driver
static void drive_list_total(void) {
    each_array (a, n) {
        make_list(link, l, a, n);
        show(list_total(l));
    }
}

//// case list_reverse
struct cell {
    struct cell *next;
    int value;
};
//// function
struct cell *list_reverse(struct cell *l) {
    struct cell *done = NULL;
    while (l) {
        struct cell *next = l->next;
        l->next = done;
        done = l;
        l = next;
    }
    return done;
}
//// driver
static void drive_list_reverse(void) {
    each_array (a, n) {
        make_list(cell, l, a, n);
        for (l = list_reverse(l); l; l = l->next)
            show(l->value);
    }
}

//// case list_merge
struct run {
    int value;
    struct run *next;
};
//// function
struct run *list_merge(struct run *a, struct run *b) {
    struct run head, *tail = &head;
    while (a && b) {
        if (a->value <= b->value) {
            tail->next = a;
            a = a->next;
        } else {
            tail->next = b;
            b = b->next;
        }
        tail = tail->next;
    }
    tail->next = a ? a : b;
    return head.next;
}
//// driver
static void drive_list_merge(void) {
    each_array (a, n) {
        make_list(run, l, a, n);
        make_list(run, m, a + 9, n / 2);
        for (l = list_merge(l, m); l; l = l->next)
            show(l->value);
    }
}

//// case move_to_front
struct page {
    struct page *prev, *next;
    int number;
};
//// function
bool move_to_front(struct page *head, int number) {
    for (struct page *p = head->next; p != head; p = p->next) {
        if (p->number != number)
            continue;
        p->prev->next = p->next;
        p->next->prev = p->prev;
        p->next = head->next;
        p->prev = head;
        head->next->prev = p;
        head->next = p;
        return true;
    }
    return false;
}
//// driver
static void drive_move_to_front(void) {
    struct page p[6];
    for (int i = 0; i < 6; i++)
        p[i] = (struct page){p + (i + 5) % 6, p + (i + 1) % 6, i};
    each_small (x) {
        show(move_to_front(p, x & 7));
        show(p->next->number);
        show(p->prev->number);
    }
}

//// case tree_insert
struct branch {
    int key;
    struct branch *left, *right;
};
//// function
struct branch *tree_insert(struct branch *t, int key) {
    if (!t) {
        t = calloc(1, sizeof *t);
        t->key = key;
    } else if (key < t->key)
        t->left = tree_insert(t->left, key);
    else if (key > t->key)
        t->right = tree_insert(t->right, key);
    return t;
}
//// driver
static void show_branch(struct branch *t) {
    if (t) {
        show(t->key);
        show_branch(t->left);
        show_branch(t->right);
    }
}
static void drive_tree_insert(void) {
    each_array (a, n) {
        struct branch *t = NULL;
        for (int i = 0; i < n; i++)
            t = tree_insert(t, a[i]);
        show_branch(t);
    }
}

//// case tree_floor
struct bough {
    short key;
    struct bough *left, *right;
};
//// function
int tree_floor(const struct bough *t, int key, int fallback) {
    while (t) {
        if (t->key == key)
            return key;
        if (t->key > key)
            t = t->left;
        else {
            fallback = t->key;
            t = t->right;
        }
    }
    return fallback;
}
//// driver
static void drive_tree_floor(void) {
    each_array (a, n) {
        make_tree(bough, t, a, n);
        each_small (x)
            show(tree_floor(t, x, -999));
    }
}

//// case union_sets
//// function
static int find_root(int *parent, int x) {
    return parent[x] == x ? x : (parent[x] = find_root(parent, parent[x]));
}
bool union_sets(int *parent, int a, int b) {
    a = find_root(parent, a);
    b = find_root(parent, b);
    if (a == b)
        return false;
    parent[a] = b;
    return true;
}
//// driver
static void drive_union_sets(void) {
    int s[16];
    for (int i = 0; i < 16; i++)
        s[i] = i;
    each_bytes (p, n) {
        show(union_sets(s, p[0] & 15, p[1] & 15));
        show(union_sets(s, p[2] & 15, p[1] & 15));
        show_array(s, 16);
    }
}
