//// case rect_overlap
struct rect {
    int left, top, right, bottom;
};
//// function
int rect_overlap(const struct rect *a, const struct rect *b) {
    int w = (a->right < b->right ? a->right : b->right) - (a->left > b->left ? a->left : b->left);
    int h = (a->bottom < b->bottom ? a->bottom : b->bottom) - (a->top > b->top ? a->top : b->top);
    return w > 0 && h > 0 ? w * h : 0;
}
//// driver
static void drive_rect_overlap(void) {
    struct rect r = {-50, -40, 60, 70};
    each_array (a, n) {
        struct rect q = {a[0], a[1], a[0] + n, a[1] + 2 * n};
        show(rect_overlap(&r, &q));
    }
}

//// case oldest_active
struct member {
    char name[12];
    uint8_t age;
    bool active;
    int id;
};
//// function
const struct member *oldest_active(const struct member *m, int n) {
    const struct member *best = NULL;
    for (int i = 0; i < n; i++)
        if (m[i].active && (!best || m[i].age > best->age))
            best = &m[i];
    return best;
}
//// driver
static void drive_oldest_active(void) {
    struct member m[] = {{"a", 90, 0, 1}, {"b", 30, 1, 2}, {"c", 200, 1, 3}, {"d", 41, 1, 4}};
    for (int n = 0; n < 5; n++) {
        const struct member *p = oldest_active(m, n);
        show(p ? p->id : -1);
    }
}

//// case order_total abi
struct order {
    int64_t price, quantity, shipping;
    int discount;
};
//// function
int64_t order_total(struct order o, int tax) {
    int64_t net = o.price * o.quantity * (100 - o.discount) / 100;
    return net + net * tax / 100 + o.shipping;
}
//// driver
static void drive_order_total(void) {
    each_array (a, n)
        show(order_total((struct order){a[0] * 1000, a[1], a[2], n}, 19));
}

//// case init_config
struct config {
    char host[24];
    uint16_t port;
    uint8_t retries;
    int timeouts[4];
    int64_t limit;
};
//// function
void init_config(struct config *c, int port) {
    memset(c, 0, sizeof *c);
    strcpy(c->host, "server.example");
    c->port = port ? port : 8080;
    c->retries = 3;
    for (int i = 0; i < 4; i++)
        c->timeouts[i] = 100 << i;
    c->limit = -1;
}
//// driver
static void drive_init_config(void) {
    struct config c;
    each_small (x) {
        memset(&c, 7, sizeof c);
        init_config(&c, x);
        show_array(c.host, 24);
        show(c.port);
        show(c.retries);
        show_array(c.timeouts, 4);
        show(c.limit);
    }
}
