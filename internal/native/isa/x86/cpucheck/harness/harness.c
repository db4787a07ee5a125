// Runs one instruction for each record on standard input, and writes the
// record back as the processor left it. state.go has the same layout.
#define _GNU_SOURCE
#include <setjmp.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

// The linker places these two pages. Mapped at run time, they could collide with the randomly placed heap.
uint8_t code_page[4096] __attribute__((section(".code_page"))), data_page[4096] __attribute__((section(".data_page")));

#define GS_BASE 0x40
#define ARCH_SET_GS 0x1001

struct {
  uint64_t general[16];   // offset 0
  uint64_t vector[16][4]; // offset 128
  uint64_t flags;         // offset 640
  uint64_t taken;         // offset 648
  uint64_t fpu[8];        // doubles, or MMX registers
  uint8_t code[16];
  uint8_t data[256];
  uint16_t control, status;
  uint8_t length, mmx, signal, live;
} state;

struct {
  uint16_t control, status;
  uint8_t tags, unused[19];
  uint32_t mxcsr, mxcsr_mask;
  union { long double value; uint64_t raw[2]; } st[8];
  uint8_t rest[352];
} __attribute__((aligned(16))) fx;

uintptr_t saved_sp, entry = (uintptr_t)code_page;
void enter(void), fell_through(void), branched(void);

#ifdef __x86_64__
#define GENERALS "rax,rcx,rdx,rbx,rsp,rbp,rsi,rdi,r8,r9,r10,r11,r12,r13,r14,r15"
#define VECTORS "0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15"
#define SAVED "rbx,rbp,r12,r13,r14,r15"
#define RESTORED "r15,r14,r13,r12,rbp,rbx"
#define SP "%rsp"
#else
#define GENERALS "eax,ecx,edx,ebx,esp,ebp,esi,edi"
#define VECTORS "0,1,2,3,4,5,6,7"
#define SAVED "ebx,ebp,esi,edi"
#define RESTORED "edi,esi,ebp,ebx"
#define SP "%esp"
#endif

__asm__(".text\nenter:\n"
        ".irp r," SAVED "\n push %\\r\n.endr\n"
        "mov " SP ", saved_sp\n fxrstor fx\n"
        ".irp n," VECTORS "\n vmovdqu state+128+32*\\n, %ymm\\n\n.endr\n"
        "push state+640\n popf\n"
        "at=0\n.irp r," GENERALS "\n mov state+at, %\\r\n at=at+8\n.endr\n"
        "jmp *entry\n"
        "branched:\n movb $1, state+648\n"
        "fell_through:\n"
        "at=0\n.irp r," GENERALS "\n mov %\\r, state+at\n at=at+8\n.endr\n"
        "mov saved_sp, " SP "\n pushf\n pop state+640\n"
        ".irp n," VECTORS "\n vmovdqu %ymm\\n, state+128+32*\\n\n.endr\n"
        "fxsave fx\n fninit\n vzeroupper\n"
        ".irp r," RESTORED "\n pop %\\r\n.endr\n ret\n");

static sigjmp_buf recovery;

static void on_fault(int signal) { siglongjmp(recovery, signal); }

static void place_jump(uint8_t *at, void (*to)(void)) {
  int32_t distance = (uintptr_t)to - (uintptr_t)(at + 5);
  at[0] = 0xe9;
  memcpy(at + 1, &distance, 4);
}

static void execute(void) {
  memcpy(code_page, state.code, state.length);
  place_jump(code_page + state.length, fell_through);
  place_jump(code_page + state.length + 5, branched);
  memcpy(data_page, state.data, sizeof state.data);
  fx.control = state.control, fx.status = state.status, fx.tags = state.live, fx.mxcsr = 0x1f80;
  for (int i = 0; i < 8; i++) {
    double value;
    memcpy(&value, &state.fpu[i], 8);
    fx.st[i].value = value;
    if (state.mmx) fx.st[i].raw[0] = state.fpu[i];
  }
  enter();
  memcpy(state.data, data_page, sizeof state.data);
  int top = fx.status >> 11 & 7;
  state.control = fx.control, state.status = fx.status, state.live = fx.tags >> top | fx.tags << (8 - top);
  for (int i = 0; i < 8; i++) {
    double value = fx.st[i].value;
    memcpy(&state.fpu[i], state.mmx ? (void *)fx.st[i].raw : &value, 8);
  }
}

int main(void) {
  static char fault_stack[1 << 17];
  if (mprotect(code_page, sizeof code_page, PROT_READ | PROT_WRITE | PROT_EXEC) != 0) {
    perror("mprotect");
    return 1;
  }
  if (!__builtin_cpu_supports("avx")) {
    fputs("the check needs a processor with AVX\n", stderr);
    return 1;
  }
#ifdef __x86_64__
  syscall(SYS_arch_prctl, ARCH_SET_GS, GS_BASE);
#endif
  sigaltstack(&(stack_t){.ss_sp = fault_stack, .ss_size = sizeof fault_stack}, NULL);
  int faults[] = {SIGILL, SIGSEGV, SIGFPE, SIGBUS};
  for (int i = 0; i < 4; i++)
    sigaction(faults[i], &(struct sigaction){.sa_handler = on_fault, .sa_flags = SA_ONSTACK | SA_NODEFER}, NULL);
  while (fread(&state, sizeof state, 1, stdin) == 1) {
    int signal = sigsetjmp(recovery, 0);
    if (signal == 0) execute();
    state.signal = signal;
    fwrite(&state, sizeof state, 1, stdout);
  }
  return 0;
}
