//// case ring_push
struct ring {
    uint16_t head, count;
    int items[6];
};
//// function
bool ring_push(struct ring *r, int value) {
    bool full = r->count == 6;
    r->items[(r->head + r->count) % 6] = value;
    if (full)
        r->head = (r->head + 1) % 6;
    else
        r->count++;
    return full;
}
//// driver
static void drive_ring_push(void) {
    struct ring r = {0};
    each_small (x) {
        show(ring_push(&r, x));
        show(r.head);
        show_array(r.items, 6);
    }
}

//// case vector_append
struct int_vector {
    int *data;
    size_t length, capacity;
};
//// function
int vector_append(struct int_vector *v, int value) {
    if (v->length == v->capacity) {
        size_t capacity = v->capacity ? v->capacity * 2 : 4;
        int *data = realloc(v->data, capacity * sizeof *data);
        if (!data)
            return -1;
        v->data = data;
        v->capacity = capacity;
    }
    v->data[v->length++] = value;
    return 0;
}
//// driver
static void drive_vector_append(void) {
    struct int_vector v = {0};
    each_small (x) {
        show(vector_append(&v, x));
        show(v.capacity);
    }
    show_array(v.data, (int)v.length);
}

//// case update_flags
struct packet_flags {
    unsigned version : 3, urgent : 1, length : 12;
    signed offset : 7;
    unsigned ttl : 9;
};
//// function
int update_flags(struct packet_flags *f, int length) {
    f->length = length;
    f->urgent = f->offset < 0;
    if (f->ttl > 0)
        f->ttl--;
    return f->version + f->offset;
}
//// driver
static void drive_update_flags(void) {
    each_small (x) {
        struct packet_flags f = {x & 7, 0, 0, x % 60, x & 511};
        show(update_flags(&f, x * 5));
        show(f.length);
        show(f.urgent);
        show(f.ttl);
    }
}

//// case add_points abi
struct point {
    int x, y;
};
//// function
struct point add_points(struct point a, struct point b) {
    return (struct point){a.x + b.x, a.y + b.y};
}
//// driver
static void drive_add_points(void) {
    each_array (a, n) {
        struct point p = add_points((struct point){a[0], a[1]}, (struct point){a[2], a[3]});
        show(p.x);
        show(p.y);
    }
}

//// case divide_wide abi
struct quotient {
    int64_t whole, rest;
};
//// function
struct quotient divide_wide(int64_t a, int64_t b) {
    struct quotient q = {a / b, a % b};
    if (q.rest < 0) {
        q.rest += b;
        q.whole--;
    }
    return q;
}
//// driver
static void drive_divide_wide(void) {
    each_wide (x) {
        struct quotient q = divide_wide(x, 977);
        show(q.whole);
        show(q.rest);
    }
}

//// case skip_prefix abi
struct span {
    const char *text;
    size_t length;
};
//// function
struct span skip_prefix(struct span s, char c) {
    while (s.length && *s.text == c) {
        s.text++;
        s.length--;
    }
    return s;
}
//// driver
static void drive_skip_prefix(void) {
    each_text (s) {
        struct span r = skip_prefix((struct span){s, strlen(s)}, s[0]);
        show_text(r.text);
        show(r.length);
    }
}

//// case multiply_complex abi float
struct complex_pair {
    double re, im;
};
//// function
struct complex_pair multiply_complex(struct complex_pair a, struct complex_pair b) {
    struct complex_pair r = {a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re};
    return r;
}
//// driver
static void drive_multiply_complex(void) {
    each_real (x) {
        struct complex_pair r = multiply_complex((struct complex_pair){x, 2}, (struct complex_pair){-1.5, x});
        show_real(r.re);
        show_real(r.im);
    }
}

//// case cross_product abi float
struct vec3 {
    float x, y, z;
};
//// function
struct vec3 cross_product(struct vec3 a, struct vec3 b) {
    return (struct vec3){a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x};
}
//// driver
static void drive_cross_product(void) {
    each_array (a, n) {
        struct vec3 r = cross_product((struct vec3){a[0], a[1], a[2]}, (struct vec3){a[3], a[4], a[5]});
        show_real(r.x);
        show_real(r.y);
        show_real(r.z);
    }
}

//// case summarise abi
struct summary {
    int64_t sum, min, max, count;
};
//// function
struct summary summarise(const int *a, int n) {
    struct summary s = {0, INT64_MAX, INT64_MIN, n};
    for (int i = 0; i < n; i++) {
        s.sum += a[i];
        if (a[i] < s.min)
            s.min = a[i];
        if (a[i] > s.max)
            s.max = a[i];
    }
    return s;
}
//// driver
static void drive_summarise(void) {
    each_array (a, n) {
        struct summary s = summarise(a, n);
        show(s.sum);
        show(s.min);
        show(s.max);
        show(s.count);
    }
}

//// case swap_records
struct record {
    int id;
    char label[28];
    int64_t stamps[5];
};
//// function
void swap_records(struct record *a, struct record *b) {
    if (a->id > b->id) {
        struct record t = *a;
        *a = *b;
        *b = t;
    }
}
//// driver
static void drive_swap_records(void) {
    each_small (x) {
        struct record a = {x, "first record, with padding", {1, 2, 3, 4, 5}},
                      b = {4, "second", {6, 7, 8, 9, 10}};
        swap_records(&a, &b);
        show_text(a.label);
        show_array(a.stamps, 5);
        show_text(b.label);
        show_array(b.stamps, 5);
    }
}

//// case value_as_real float
struct value {
    enum { NOTHING, WHOLE, FRACTION, WORDS } kind;
    union {
        int64_t whole;
        double fraction;
        const char *words;
    } as;
};
//// function
double value_as_real(const struct value *v) {
    switch (v->kind) {
    case WHOLE:
        return v->as.whole;
    case FRACTION:
        return v->as.fraction;
    case WORDS:
        return atof(v->as.words);
    default:
        return 0;
    }
}
//// driver
static void drive_value_as_real(void) {
    struct value v[] = {
        {NOTHING}, {WHOLE, {.whole = -77}}, {FRACTION, {.fraction = 2.5}}, {WORDS, {.words = "1e3"}}};
    for (int i = 0; i < 4; i++)
        show_real(value_as_real(v + i));
}

//// case step_particles float
struct particle {
    float x, y, vx, vy;
    int bounces;
};
//// function
void step_particles(struct particle *p, int n, float dt) {
    for (; n > 0; n--, p++) {
        p->vy -= 9.75f * dt;
        p->x += p->vx * dt;
        p->y += p->vy * dt;
        if (p->y < 0) {
            p->y = -p->y;
            p->vy *= -0.5f;
            p->bounces++;
        }
    }
}
//// driver
static void drive_step_particles(void) {
    struct particle p[] = {{0, 1, 2, 0, 0}, {1, 9, -1, 3, 0}};
    for (int i = 0; i < 12; i++) {
        step_particles(p, 2, 0.25f);
        show_real(p[0].y);
        show_real(p[1].x);
        show_real(p[1].vy);
        show(p[0].bounces);
    }
}

//// case parse_header
struct header {
    uint8_t type;
    uint16_t length;
    uint32_t sequence;
};
//// function
int parse_header(const uint8_t *p, size_t n, struct header *h) {
    if (n < 7)
        return -1;
    if (p[0] & 0x80)
        return -2;
    h->type = p[0] & 15;
    h->length = p[1] | p[2] << 8;
    h->sequence = (uint32_t)p[3] << 24 | p[4] << 16 | p[5] << 8 | p[6];
    return h->length > n - 7 ? 1 : 0;
}
//// driver
static void drive_parse_header(void) {
    struct header h = {0};
    each_bytes (p, n)
        for (int i = 0; i < 4; i++) {
            show(parse_header(p + i, n * 999, &h));
            show(h.type);
            show(h.length);
            show(h.sequence);
        }
}

//// case table_insert
struct slot {
    uint32_t key;
    int count;
};
//// function
int table_insert(struct slot *slots, uint32_t mask, uint32_t key) {
    uint32_t i = key * 2654435761u >> 20 & mask;
    for (uint32_t tries = 0; tries <= mask; tries++, i = (i + 1) & mask) {
        if (slots[i].count == 0)
            slots[i].key = key;
        if (slots[i].key == key) {
            slots[i].count++;
            return i;
        }
    }
    return -1;
}
//// driver
static void drive_table_insert(void) {
    struct slot t[16] = {0};
    each_small (x) {
        show(table_insert(t, 15, x));
        show(table_insert(t, 15, x / 2));
    }
}

//// case polygon_area
struct vertex {
    short x, y;
};
//// function
int polygon_area(const struct vertex *v, int n) {
    int twice = 0;
    for (int i = 0, j = n - 1; i < n; j = i++)
        twice += v[j].x * v[i].y - v[i].x * v[j].y;
    return abs(twice) / 2;
}
//// driver
static void drive_polygon_area(void) {
    struct vertex v[40];
    each_array (a, n) {
        for (int i = 0; i < 40; i++)
            v[i] = (struct vertex){a[i], a[i + 40]};
        show(polygon_area(v, n / 2));
    }
}

//// case arena_take
struct arena {
    char *base;
    size_t used, size;
};
//// function
void *arena_take(struct arena *a, size_t n) {
    size_t start = (a->used + 7) & ~(size_t)7;
    if (start > a->size || n > a->size - start)
        return NULL;
    a->used = start + n;
    return memset(a->base + start, 0, n);
}
//// driver
static void drive_arena_take(void) {
    char b[100];
    struct arena a = {b, 0, 100};
    for (int n = 1; n < 40; n += 4) {
        char *p = arena_take(&a, n);
        show(p ? p - b + p[n - 1] : -1);
    }
}
