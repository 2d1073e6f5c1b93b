package orc

import (
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/dray-sync/dray/internal/seeded"
)

func decodeInts(data []byte, count int, signed, version2 bool) (values []int64, err error) {
	runs := intRuns{stream: &stream{unread: data}, signed: signed, version2: version2}
	for range count {
		values = append(values, runs.next())
	}
	return values, runs.err
}

// The cases are the examples of ORC's specification.
func TestIntegerRuns(t *testing.T) {
	for name, c := range map[string]struct {
		data     string
		version2 bool
		want     []int64
	}{
		"run":          {"\x01\xff\x64", false, []int64{100, 99, 98, 97}},
		"literals":     {"\xfb\x02\x03\x06\x07\x0b", false, []int64{2, 3, 6, 7, 11}},
		"short repeat": {"\x0a\x27\x10", true, []int64{10000, 10000, 10000, 10000, 10000}},
		"direct":       {"\x5e\x03\x5c\xa1\xab\x1e\xde\xad\xbe\xef", true, []int64{23713, 43806, 57005, 48879}},
		"delta":        {"\xc6\x09\x02\x02\x22\x42\x42\x46", true, []int64{2, 3, 5, 7, 11, 13, 17, 19, 23, 29}},
		"patched base": {
			"\x8e\x13\x2b\x21\x07\xd0\x1e\x00\x14\x70\x28\x32\x3c\x46\x50\x5a\x64\x6e\x78\x82\x8c\x96\xa0\xaa\xb4\xbe\xfc\xe8", true,
			[]int64{2030, 2000, 2020, 1000000, 2040, 2050, 2060, 2070, 2080, 2090, 2100, 2110, 2120, 2130, 2140, 2150, 2160, 2170, 2180, 2190},
		},
	} {
		if got, err := decodeInts([]byte(c.data), len(c.want), false, c.version2); err != nil || !slices.Equal(got, c.want) {
			t.Errorf("%s: got %v, %v", name, got, err)
		}
		if _, err := decodeInts([]byte(c.data), len(c.want)+1, false, c.version2); err == nil {
			t.Errorf("%s: a value past the end is no error", name)
		}
	}
}

func TestIntegersRoundTrip(t *testing.T) {
	seeded.Check(t, 200, func(t *rapid.T) {
		var values []int64
		for range rapid.IntRange(1, 20).Draw(t, "runs") {
			v, step := rapid.Int64().Draw(t, "first"), rapid.Int64().Draw(t, "step")
			for range rapid.IntRange(1, 700).Draw(t, "count") {
				values, v = append(values, v), v+step
			}
		}
		if got, err := decodeInts(appendInts(nil, values, true), len(values), true, true); err != nil || !slices.Equal(got, values) {
			t.Fatalf("got %v, %v", got, err)
		}
	})
}
