//// case next_ticket
//// function
int next_ticket(bool reset) {
    static int counter = 100;
    if (reset)
        counter = 0;
    return ++counter;
}
//// driver
static void drive_next_ticket(void) {
    for (int i = 0; i < 9; i++)
        show(next_ticket(i == 4));
}

//// case make_change
//// function
int make_change(int amount, int *used) {
    static const int coins[] = {200, 100, 50, 20, 10, 5, 2, 1};
    int total = 0;
    for (size_t i = 0; i < sizeof coins / sizeof *coins; i++) {
        total += used[i] = amount / coins[i];
        amount %= coins[i];
    }
    return total;
}
//// driver
static void drive_make_change(void) {
    int u[8];
    each_small (x) {
        show(make_change(x, u));
        show_array(u, 8);
    }
}
