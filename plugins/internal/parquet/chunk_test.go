package parquet

import (
	"encoding/binary"
	"math/rand/v2"
	"reflect"
	"testing"
	"time"

	"github.com/parquet-go/parquet-go/format"

	"github.com/dray-sync/dray/engine"
)

func TestRunsGiveTheLevelsThatWereEncoded(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 2000 {
		width, data := 1+random.IntN(2), []byte(nil)
		var want, got []uint8
		for range 1 + random.IntN(4) {
			levels, level := make([]uint8, 8*random.IntN(30)), uint8(0)
			for i := range levels {
				if random.IntN(40) == 0 {
					level = uint8(random.IntN(1 << width))
				}
				levels[i] = level
			}
			data, want = appendHybrid(data, levels, width), append(want, levels...)
		}
		for h := (hybrid{data: data, width: width}); len(got) < len(want); {
			most := 1 + random.IntN(len(want)-len(got))
			level, count := h.nextRun(most)
			if count > most || h.damaged {
				t.Fatalf("a run of %d for at most %d in %v", count, most, want)
			}
			for range count {
				got = append(got, uint8(level))
			}
		}
		if string(got) != string(want) {
			t.Fatalf("got %v, want %v", got, want)
		}
	}
}

func TestValuesReadTheSameTogetherAsOneByOne(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, leaf := range []*node{
		{physical: format.Int32}, {physical: format.Int64}, {physical: format.Int64, annotation: "DECIMAL"}, {physical: format.Int96},
		{physical: format.Double}, {physical: format.ByteArray}, {physical: format.ByteArray, annotation: "UTF8"},
		{physical: format.ByteArray, annotation: "DECIMAL"}, {physical: format.FixedLenByteArray, length: 3},
	} {
		_, kind := leaf.leafType(false)
		for range 300 {
			var page []byte
			for range random.IntN(60) {
				page = binary.LittleEndian.AppendUint32(page, 4*random.Uint32N(3))
			}
			together := chunk{leaf: leaf, size: leaf.size(), kind: kind, convert: converterOf(leaf, kind, false, time.UTC), plain: page[:max(len(page)-random.IntN(2), 0)]}
			singly, count := together, random.IntN(30)
			got, want := engine.Column{Kind: kind}, engine.Column{Kind: kind}
			together.appendValues(&got, count)
			for range count {
				singly.appendValue(&want)
			}
			if !reflect.DeepEqual(got, want) || !reflect.DeepEqual(together.err, singly.err) || len(together.plain) != len(singly.plain) {
				t.Fatalf("%+v from %x: got %+v, %v; want %+v, %v", leaf, page, got, together.err, want, singly.err)
			}
		}
	}
}
