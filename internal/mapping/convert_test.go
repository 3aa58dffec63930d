package mapping_test

import (
	"testing"
)

func TestConversions(t *testing.T) {
	const named = ", COLMAP (v = v)"
	for _, c := range []struct{ from, to, option, in, want string }{
		{"bool", "int", "", "t", "1"},
		{"bool", "any", "", "f", "0"},
		{"", "numeric", "", "false", "0"},
		{"", "int", "", "t", "t"},
		{"", "int", "", "1e3", "1000"},
		{"numeric", "bool", "", "1.0", "t"},
		{"int", "bool", "", "2", "2"},
		{"text", "bytes", "", `a\`, `\x615c`},
		{"bytes", "text", "", `\x6162`, "ab"},
		{"bytes", "text", "", `\xff`, "error 29275"},
		{"bytes", "uuid", "", `\x000102030405060708090a0b0c0d0e0f`, "00010203-0405-0607-0809-0a0b0c0d0e0f"},
		{"", "array", "", `[[1.10, null], ["NULL", "a\"\\,"]]`, `{{"1.10",NULL},{"NULL","a\"\\,"}}`},
		{"", "array", "", "[]", "{}"},
		{"", "array", "", "[0:1]={1,2}", "[0:1]={1,2}"},
		{"", "documents", "", `["a",[1]]`, `{"\"a\"","[1]"}`},
		{"char", "text", "", "a  ", "a"},
		{"text", "text", "", "a  ", "a  "},
		{"char", "text", ", NOTRIMSPACES", "a  ", "a  "},
		{"text", "text", ", TRIMVARSPACES", " a  ", " a"},
		{"", "text", ", TRIMVARSPACES", "a  ", "a"},
		{"text", "bytes", ", TRIMVARSPACES", "a ", `\x6120`},
		{"numeric", "money", "", "1.005", "1.005"},
		{"numeric", "money", named, "-1.005", "-1.01"},
		{"numeric", "money", named, "NaN", "NaN"},
		{"numeric", "int", "", "2.5", "2.5"},
		{"numeric", "int", named, "2.5", "3"},
		{"float", "money", "", "1.23456e+02", "123.46"},
		{"float", "money", "", "1e-30", "0.00"},
		{"bigint", "float", "", "9007199254740992", "9007199254740992"},
		{"bigint", "float", "", "9007199254740993", "error 1438"},
		{"numeric", "real", "", "1.23456789", "error 1438"},
		{"numeric", "real", named, "1.23456789", "1.2345679"},
		{"bigint", "approx", named, "9007199254740993", "9007199254740993"},
		{"numeric", "approx", ", COLMAP (v = v / 3)", "1", "0.3333333333333333"},
		{"", "timestamp", "", "2027-01-02:10:00:00.250000", "2027-01-02 10:00:00.25"},
		{"text", "timestamptz", "", "2027-01-02T10:00:00+02:00", "2027-01-02 08:00:00+00"},
		{"timestamptz", "timestamp", "", "0044-03-15 10:00:00+00 BC", "0044-03-15 10:00:00 BC"},
		{"timestamptz", "timestamp", "", "-infinity", "-infinity"},
		{"timestamp", "date", "", "2027-01-02 00:00:00", "2027-01-02"},
		{"timestamp", "date", "", "2027-01-02 10:00:00", "error 1858"},
		{"timestamp", "date", named, "2027-01-02 10:00:00", "2027-01-02"},
		{"", "date", "", "2027-02-30:00:00:00", "2027-02-30:00:00:00"},
		{"int", "timestamptz", ", COLMAP (v = @GETENV('GGHEADER', 'COMMITTIMESTAMP'))", "1", "2027-01-02 10:00:00.250000+00"},
		{"int", "text5", ", COLMAP (v = @BINTOHEX(@HIGHVAL()))", "1", "FFFFFFFFFF"},
		{"int", "bytes", ", COLMAP (v = @LOWVAL())", "1", "error 904"},
		{"int", "text5", ", COLMAP (v = @STRNUM(v, RIGHTZERO))", "15", "00015"},
		{"text", "bytes", ", COLMAP (v = @OGG_SHA1(v))", "abc", `\xa9993e364706816aba3e25717850c26c9cd0d89d`},
	} {
		want := c.want
		if len(want) < 5 || want[:5] != "error" {
			want = "insert " + want
		}
		t.Run(c.from+" to "+c.to, func(t *testing.T) {
			expect(t, bind(t, "MAP s.t, TARGET d.t"+c.option+";", "s.t: v "+c.from, "d.t: v "+c.to)[0], "insert "+c.in, want)
		})
	}
}

func TestReplaceBadChar(t *testing.T) {
	for setting, want := range map[string]string{
		"ABORT": "a\x00é\xff", "SPACE": "a é ", "SKIP": "aé", "ESCAPE": `a\x00é\xFF`, "SUBSTITUTE '<>'": "a<>é<>",
	} {
		r := bind(t, "REPLACEBADCHAR "+setting+"\n"+plainMap, "s.t: k text key, b bytes", "d.t: k text key, b bytes")[0]
		rec := "insert a\x00é\xff|\\x00"
		expect(t, r, rec, "insert "+want+`|\x00`, "delete a\x00é\xff", "delete "+want+"|-")
	}
}
