package mapping_test

import "testing"

func TestColMatch(t *testing.T) {
	const names, affixes = "COLMATCH NAMES CODE = ID\n", "COLMATCH PREFIX P_\nCOLMATCH SUFFIX _k\n"
	for _, c := range []struct{ name, rules, option, source, target, want string }{
		{"names", names, "", pairs, "v text, code int key", "insert a|1"},
		{"beside a namesake", names, "", pairs, "id int, v text, code int", "insert 1|a|1"},
		{"a namesake wins", names, "", "id int, code text", "id int, code text", "insert 1|a"},
		{"affixes on either side", affixes, "", "p_id int key, v text", "id int key, v_k text", "insert 1|a"},
		{"no second use of a column", affixes, "", pairs, "id int, v text, p_id int", "insert 1|a|-"},
		{"quotes make case exact", "COLMATCH PREFIX \"P_\"\n", "", "p_id int, v text", pairs, "error 904"},
		{"two sources", affixes, "", "p_v text, v_k text", "v text", "error 904"},
		{"settled by a COLMAP", affixes, ", COLMAP (USEDEFAULTS, v = v_k)", "p_v text, v_k text", "v text", "insert a"},
		{"reset", names + "COLMATCH RESET\n", "", pairs, "code int, v text", "error 904"},
	} {
		t.Run(c.name, func(t *testing.T) {
			text := c.rules + "MAP s.t, TARGET d.t" + c.option + ";\nCOLMATCH NAMES code = id"
			expect(t, bind(t, text, "s.t:"+c.source, "d.t:"+c.target)[0], "insert 1|a", c.want)
		})
	}
}
