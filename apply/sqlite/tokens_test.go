package sqlite

import "testing"

func FuzzTokenize(f *testing.F) {
	f.Add("CREATE TABLE \"a\"\"b\"([c] /* ( */ CHECK (c <> 'it''s'), -- )\n `d`)")
	f.Add("(')")
	f.Add("[")
	f.Fuzz(func(t *testing.T, sql string) {
		words, end := tokenize(sql), 0
		for _, word := range words {
			if word.start < end || word.end <= word.start || word.end > len(sql) {
				t.Fatalf("token %+v follows offset %d", word, end)
			}
			end = word.end
		}
		words.group().items()
	})
}
