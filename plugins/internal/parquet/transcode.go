package parquet

import (
	"encoding/binary"
	"fmt"

	"github.com/parquet-go/parquet-go/format"

	"github.com/dray-sync/dray/plugins/internal/columnar"
)

// maxPageValues bounds the values that a few bytes may claim to stand for.
const maxPageValues = columnar.MaxBlock / 16

// transcode appends up to most of a page's values in the plain encoding, with a byte for each boolean.
func transcode(dst, data []byte, encoding format.Encoding, leaf *node, most int) ([]byte, error) {
	size := leaf.size()
	switch {
	case most > maxPageValues:
		return nil, fmt.Errorf("a page has %d values, past the limit of %d", most, maxPageValues)
	case leaf.physical == format.Boolean && encoding == format.Plain:
		for i := range min(most, 8*len(data)) {
			dst = append(dst, data[i>>3]>>(i&7)&1)
		}
	case leaf.physical == format.Boolean && encoding == format.RLE:
		// The page may have fewer values than levels.
		for runs := (hybrid{data: data[min(4, len(data)):], width: 1}); len(dst) < most; {
			if dst = append(dst, byte(runs.next())); runs.damaged {
				return dst[:len(dst)-1], nil
			}
		}
	case encoding == format.ByteStreamSplit && size > 0:
		count := len(data) / size
		for i := range count * size {
			dst = append(dst, data[i%size*count+i/size])
		}
	case encoding == format.DeltaBinaryPacked && (leaf.physical == format.Int32 || leaf.physical == format.Int64):
		values, _, err := readDeltas(data, most)
		for _, v := range values {
			dst = binary.LittleEndian.AppendUint64(dst, uint64(v))[:len(dst)+size]
		}
		return dst, err
	case (encoding == format.DeltaLengthByteArray || encoding == format.DeltaByteArray) && leaf.isBinary():
		return transcodeStrings(dst, data, encoding == format.DeltaByteArray, size, most)
	default:
		return nil, fmt.Errorf("a page of %s is in encoding %d, which Dray cannot read", leaf.physical, encoding)
	}
	return dst, nil
}

func transcodeStrings(dst, data []byte, prefixed bool, size, most int) (_ []byte, err error) {
	var prefixes []int64
	if prefixed {
		if prefixes, data, err = readDeltas(data, most); err != nil {
			return nil, err
		}
	}
	lengths, data, err := readDeltas(data, most)
	if !prefixed {
		prefixes = make([]int64, len(lengths))
	}
	if err != nil || len(prefixes) != len(lengths) {
		return nil, errDamaged
	}
	var previous []byte
	for i := range lengths {
		shared, own := int(int32(prefixes[i])), int(int32(lengths[i]))
		if uint(shared) > uint(len(previous)) || uint(own) > uint(len(data)) || size > 0 && shared+own != size {
			return nil, errDamaged
		}
		if size == 0 {
			dst = binary.LittleEndian.AppendUint32(dst, uint32(shared+own))
		}
		if dst = append(append(dst, previous[:shared]...), data[:own]...); len(dst) > columnar.MaxBlock {
			return nil, fmt.Errorf("a page expands past the limit of %d bytes", columnar.MaxBlock)
		}
		previous, data = dst[len(dst)-shared-own:], data[own:]
	}
	return dst, nil
}

// readDeltas decodes DELTA_BINARY_PACKED. 32-bit values are right in their low half.
func readDeltas(data []byte, most int) (values []int64, rest []byte, err error) {
	uvarint := func() uint64 {
		v, n := binary.Uvarint(data)
		if n <= 0 {
			err = errDamaged
		}
		data = data[max(n, 0):]
		return v
	}
	varint := func() int64 { v := uvarint(); return int64(v>>1) ^ -int64(v&1) }
	perBlock, parts, total, value := uvarint(), uvarint(), uvarint(), varint()
	if err != nil || most < 0 || total > uint64(most) || parts == 0 || perBlock > maxPageValues || perBlock/parts == 0 || perBlock/parts%8 != 0 {
		return nil, nil, errDamaged
	}
	perPart, count := int(perBlock/parts), int(total)
	for values = append(values, value)[:min(count, 1)]; len(values) < count; {
		least := varint()
		if err != nil || uint64(len(data)) < parts {
			return nil, nil, errDamaged
		}
		widths := data[:parts]
		data = data[parts:]
		for i := 0; i < len(widths) && len(values) < count; i++ {
			width, n := int(widths[i]), min(perPart, count-len(values))
			if width > 64 || n*width > 8*len(data) {
				return nil, nil, errDamaged
			}
			for j := range n {
				half := width / 2
				value += least + int64(bitsAt(data, j*width, half)|bitsAt(data, j*width+half, width-half)<<half)
				values = append(values, value)
			}
			data = data[min(perPart*width/8, len(data)):]
		}
	}
	return values, data, nil
}
