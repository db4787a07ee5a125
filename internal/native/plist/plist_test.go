package plist

import (
	"encoding/binary"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"rea/internal/testenv"
)

const writeBoth = `
import datetime, plistlib, sys
value = {"text": "é <&> 😀", "empty": "", "yes": True, "small": -3, "huge": 2**63 + 1, "real": 1.5, "inf": float("inf"),
         "data": b"\xde\xad\xbe\xef", "date": datetime.datetime(2020, 2, 29, 1, 2, 3), "list": [[], {}, list(range(17))]}
for name, form in ("xml", plistlib.FMT_XML), ("binary", plistlib.FMT_BINARY):
    open(sys.argv[1] + "/" + name, "wb").write(plistlib.dumps(value, fmt=form, sort_keys=False))
`

func written(t testing.TB) map[string][]byte {
	dir, out := t.TempDir(), map[string][]byte{}
	testenv.Run(t, "python3", "-c", writeBoth, dir)
	for _, format := range []string{"xml", "binary"} {
		data, err := os.ReadFile(filepath.Join(dir, format))
		if err != nil {
			t.Fatal(err)
		}
		out[format] = data
	}
	return out
}

func TestReadsWhatPlistlibWrites(t *testing.T) {
	const want = `{"text":"é <&> 😀","empty":"","yes":true,"small":-3,"huge":{"$plist_type":"integer","decimal":"9223372036854775809"},"real":1.5,` +
		`"inf":{"$plist_type":"real","value":"+infinity"},"data":{"$plist_type":"data","base64":"3q2+7w=="},` +
		`"date":{"$plist_type":"date","iso8601":"2020-02-29T01:02:03.000Z"},"list":[[],{},[0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16]]}`
	for format, data := range written(t) {
		if d, err := Parse(data); err != nil || d.Format != format || string(d.JSON) != want {
			t.Errorf("%s: %+v, %v", format, d, err)
		}
		if _, err := Parse(data[:len(data)-20]); err == nil {
			t.Errorf("%s: a truncated file was accepted", format)
		}
	}
}

func TestXMLAsPeopleSaveIt(t *testing.T) {
	const body = "<plist>\r\n<dict><!-- note --><key>a</key><string>x<![CDATA[<y>]]></string><key>a</key><integer> 0x10 </integer></dict></plist>\r\n"
	wide := []byte{0xff, 0xfe}
	for _, c := range []byte(`<?xml version="1.0" encoding="UTF-16"?>` + body) {
		wide = append(wide, c, 0)
	}
	for _, text := range []string{body, "\ufeff" + body, "\n " + body + "\x00", string(wide)} {
		if d, err := Parse([]byte(text)); err != nil || string(d.JSON) != `{"a":"x<y>","a (2)":16}` || len(d.Problems) != 1 {
			t.Errorf("%q: %+v, %v", text, d, err)
		}
	}
}

// arrays returns a binary list in which each array holds the next twice, and the last holds object last.
func arrays(count, last byte) string {
	data, offsets := []byte("bplist00"), []byte{}
	for i := range count {
		next := i + 1
		if next == count {
			next = last
		}
		offsets, data = append(offsets, byte(len(data))), append(data, 0xa2, next, next)
	}
	offsets, data = append(offsets, byte(len(data))), append(data, "\x5e0123456789abcd"...)
	table := len(data)
	data = append(append(data, offsets...), 0, 0, 0, 0, 0, 0, 1, 1)
	for _, n := range []int{len(offsets), 0, table} {
		data = binary.BigEndian.AppendUint64(data, uint64(n))
	}
	return string(data)
}

func TestBadInputIsNamed(t *testing.T) {
	for text, want := range map[string]string{
		"":              "not a binary or XML",
		"<html></html>": "not a binary or XML",
		"<plist><dict>\n<key>a</key></dict></plist>":                        `line 2: the key "a" has no value`,
		"<plist><integer>ten</integer></plist>":                             "is not a value",
		"<plist><true/><false/></plist>":                                    "follows the one value",
		`<!DOCTYPE p [<!ENTITY e "x">]><plist><string>&e;</string></plist>`: "entity",
		"<plist>" + strings.Repeat("<array>", 1000):                         "nested",
		arrays(2, 0):   "contains itself",
		arrays(60, 60): "expands",
	} {
		if _, err := Parse([]byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.60q: %v, want %q", text, err, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, data := range written(f) {
		f.Add(data)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		if d, err := Parse(data); err == nil && !d.JSON.IsValid() {
			t.Fatalf("not JSON: %.200s", d.JSON)
		}
	})
}

func TestHeadEndsBetweenValues(t *testing.T) {
	d := Document{JSON: []byte(`{"a":[1,{"$plist_type":"uid","value":7}],"b":{"c":"long text"}}`)}
	for size, want := range map[int][2]string{
		0: {`null`, ""}, 20: {`{"a":[1]}`, "/a/1"}, 39: {`{"a":[1,{"$plist_type":"uid","value":7}]}`, "/b"},
		55: {`{"a":[1,{"$plist_type":"uid","value":7}],"b":{}}`, "/b/c"},
	} {
		if head, next, whole := d.Head(size); string(head) != want[0] || next != want[1] || whole {
			t.Errorf("in %d bytes: %s, then %q", size, head, next)
		}
	}
	for size := range len(d.JSON) + 1 {
		if head, _, whole := d.Head(size); !head.IsValid() || whole != (len(head) == len(d.JSON)) {
			t.Errorf("in %d bytes: %s, whole is %v", size, head, whole)
		}
	}
}
