package image

func (f *elfFile) layOutObject() { f.img.Kind = Object }
func (f *elfFile) facts(*Facts)  {}
