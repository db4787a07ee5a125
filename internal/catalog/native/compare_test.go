package native

import "testing"

func TestAddressesInNamesDoNotCountAsChanges(t *testing.T) {
	got := withoutMadeUpNames("sub_401000(type_string_55f380, itab_ptr_os_File_as_io_Writer_5c6d48, g_10, p->field_8)")
	if want := "sub(type_string, itab_ptr_os_File_as_io_Writer, g, p->field_8)"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
