/* The program that the tutorial rebuilds: it prices a journey, and writes a receipt. */
#include <stdio.h>

static __attribute__((noinline)) int price(int km)
{
    if (km >= 100)
        return 200 + km * 9;
    return 200 + km * 12;
}

int main(void)
{
    int km, total = 0;
    setvbuf(stdout, NULL, _IONBF, 0);
    while (printf("km? "), scanf("%d", &km) == 1 && km > 0) {
        int cents = price(km);
        printf("fare: %d cents\n", cents);
        total += cents;
    }
    FILE *receipt = fopen("receipt.txt", "w");
    if (!receipt)
        return 1;
    fprintf(receipt, "total %d\n", total);
    return fclose(receipt) != 0;
}
