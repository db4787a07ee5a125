//// case fibonacci
//// function
int fibonacci(int n) {
    if (n < 2)
        return n;
    return fibonacci(n - 1) + fibonacci(n - 2);
}
//// driver
static void drive_fibonacci(void) {
    for (int n = -1; n < 18; n++)
        show(fibonacci(n));
}

//// case merge_sort
//// function
void merge_sort(int *a, size_t n) {
    if (n < 2)
        return;
    size_t half = n / 2;
    merge_sort(a, half);
    merge_sort(a + half, n - half);
    int *left = malloc(half * sizeof *left);
    memcpy(left, a, half * sizeof *left);
    for (size_t i = 0, j = half, k = 0; i < half; k++)
        a[k] = j == n || left[i] <= a[j] ? left[i++] : a[j++];
    free(left);
}
//// driver
static void drive_merge_sort(void) {
    each_array (a, n) {
        merge_sort(a, n);
        show_array(a, n);
    }
}
