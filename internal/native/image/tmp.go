package image

func (f *elfFile) facts(*Facts) {}
