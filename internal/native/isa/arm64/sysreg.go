package arm64

import "fmt"

// The encodings, op0:op1:CRn:CRm:op2, of the system registers that the IR models.
const (
	sysNZCV    = 0xda10
	sysTPIDR   = 0xde82
	sysTPIDRRO = 0xde83
)

var systemRegisters = [...]struct {
	encoding uint16
	name     string
}{
	{sysTPIDR, "tpidr_el0"}, {sysTPIDRRO, "tpidrro_el0"}, {sysNZCV, "nzcv"}, {0xde85, "tpidr2_el0"},
	{0xda11, "daif"}, {0xda15, "dit"}, {0xda16, "ssbs"}, {0xda17, "tco"}, {0xda20, "fpcr"}, {0xda21, "fpsr"},
	{0xd801, "ctr_el0"}, {0xd807, "dczid_el0"}, {0xd920, "rndr"}, {0xd921, "rndrrs"},
	{0xdf00, "cntfrq_el0"}, {0xdf01, "cntpct_el0"}, {0xdf02, "cntvct_el0"}, {0xdce8, "pmccntr_el0"},
	{0xc000, "midr_el1"}, {0xc005, "mpidr_el1"}, {0xc006, "revidr_el1"},
	{0xc020, "id_aa64pfr0_el1"}, {0xc021, "id_aa64pfr1_el1"}, {0xc024, "id_aa64zfr0_el1"},
	{0xc030, "id_aa64isar0_el1"}, {0xc031, "id_aa64isar1_el1"}, {0xc038, "id_aa64mmfr0_el1"},
	{0xc080, "sctlr_el1"}, {0xc082, "cpacr_el1"}, {0xc100, "ttbr0_el1"}, {0xc101, "ttbr1_el1"}, {0xc102, "tcr_el1"},
	{0xc200, "spsr_el1"}, {0xc201, "elr_el1"}, {0xc208, "sp_el0"}, {0xc212, "currentel"},
	{0xc290, "esr_el1"}, {0xc300, "far_el1"}, {0xc510, "mair_el1"}, {0xc600, "vbar_el1"}, {0xc684, "tpidr_el1"},
	{0xe080, "sctlr_el2"}, {0xe088, "hcr_el2"}, {0xe200, "spsr_el2"}, {0xe201, "elr_el2"}, {0xe600, "vbar_el2"},
	{0xf080, "sctlr_el3"}, {0xf088, "scr_el3"}, {0xf200, "spsr_el3"}, {0xf201, "elr_el3"}, {0xf600, "vbar_el3"},
}

// systemRegister names the operand of mrs or msr.
func (w word) systemRegister() string {
	for _, r := range systemRegisters {
		if uint32(r.encoding) == w.bits(20, 5) {
			return r.name
		}
	}
	return fmt.Sprintf("s%d_%d_c%d_c%d_%d", w.bits(20, 19), w.bits(18, 16), w.bits(15, 12), w.bits(11, 8), w.bits(7, 5))
}

// barrier names the operand of dmb or dsb.
func (w word) barrier() string {
	return [...]string{
		"#0x00", "oshld", "oshst", "osh", "#0x04", "nshld", "nshst", "nsh",
		"#0x08", "ishld", "ishst", "ish", "#0x0c", "ld", "st", "sy",
	}[w.bits(11, 8)]
}
