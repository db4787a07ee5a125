package arm64

// addressMode is how a form addresses memory.
type addressMode uint8

const (
	modeNone addressMode = iota
	modeBase
	modeLiteral
	modeIndex
	modeUnsigned
	modeSigned
	modePre
	modePost
	modePair
	modePairPre
	modePairPost
	modeTag
	modeTagPre
	modeTagPost
	modeKeyed
	modeKeyedPre
	modeListPost
)

var modeNames = [...]string{
	"", "base", "literal", "index", "unsigned", "signed", "pre", "post", "pair", "pairPre", "pairPost",
	"tag", "tagPre", "tagPost", "keyed", "keyedPre", "listPost",
}

// before reports whether the base register moves before the access.
func (m addressMode) before() bool {
	return m == modePre || m == modePairPre || m == modeTagPre || m == modeKeyedPre
}

// after reports whether the base register moves after the access.
func (m addressMode) after() bool {
	return m == modePost || m == modePairPost || m == modeTagPost || m == modeListPost
}

// displacement returns the immediate that is added to the base, before or after the access.
func (in inst) displacement() int64 {
	switch in.mode {
	case modeUnsigned:
		return int64(in.bits(21, 10)) * int64(in.size)
	case modeSigned, modePre, modePost:
		return in.signedBits(20, 12)
	case modePair, modePairPre, modePairPost:
		return in.signedBits(21, 15) * int64(in.size)
	case modeTag, modeTagPre, modeTagPost:
		return 16 * in.signedBits(20, 12)
	case modeKeyed, modeKeyedPre:
		return 8 * (in.signedBits(22, 22)<<9 | int64(in.bits(20, 12)))
	case modeListPost:
		return int64(in.accessed())
	}
	return 0
}

// stepsByRegister reports whether the base moves by a register, not by the displacement.
func (in inst) stepsByRegister() bool { return in.mode == modeListPost && in.reg(fieldM) != 31 }

// accessed returns how many bytes of memory the instruction touches.
func (in inst) accessed() uint8 {
	if in.class == classStructure {
		return in.regs * 8 << in.bit(30)
	}
	return in.regs * in.size
}
