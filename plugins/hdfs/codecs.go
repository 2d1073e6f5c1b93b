package hdfs

import (
	"maps"
	"slices"
	"strings"

	"github.com/dray-sync/dray/engine"
	"github.com/dray-sync/dray/internal/suggest"
	"github.com/dray-sync/dray/plugins/internal/compression"
)

// codecs has a file type's values of compress.
type codecs map[string]compression.Codec

func writeCodecs(fileType string) codecs {
	switch fileType {
	case "parquet":
		return codecs{"snappy": compression.RawSnappy, "gzip": compression.Gzip, "zstd": compression.Zstd, "lz4_raw": compression.RawLZ4}
	case "orc":
		return codecs{"snappy": compression.RawSnappy, "zlib": compression.RawDeflate, "zstd": compression.Zstd, "lz4": compression.RawLZ4}
	}
	return codecs{
		"gzip": compression.Gzip, "bzip2": compression.Bzip2, "zstd": compression.Zstd,
		"snappy": compression.HadoopSnappy, "hadoop-snappy": compression.HadoopSnappy,
	}
}

// readCodecs accepts, and ignores, any codec's name for the types whose files name their own.
func readCodecs(fileType string) codecs {
	if fileType == "text" || fileType == "csv" {
		valid := writeCodecs(fileType)
		maps.Copy(valid, codecs{"zip": compression.Zip, "deflate": compression.Deflate, "framing-snappy": compression.FramingSnappy})
		return valid
	}
	ignored := codecs{"snappy": "", "hadoop-snappy": "", "gzip": "", "zlib": "", "zstd": "", "lz4": ""}
	switch fileType {
	case "parquet":
		maps.Copy(ignored, codecs{"lz4_raw": "", "brotli": ""})
	case "seq", "rc":
		maps.Copy(ignored, codecs{"bzip2": "", "deflate": ""})
	}
	return ignored
}

func chooseCodec(fileType, given string, valid codecs) (compression.Codec, error) {
	name := strings.ToLower(strings.TrimSpace(given))
	if codec, ok := valid[name]; ok || name == "" || name == "none" || name == "uncompressed" {
		return codec, nil
	}
	names := append([]string{"none"}, slices.Sorted(maps.Keys(valid))...)
	if strings.HasPrefix(name, "lzo") {
		return "", engine.BadKey("compress", "Dray has no LZO: use one of %s", strings.Join(names, ", "))
	}
	return "", engine.BadKey("compress", "%.40q is not valid for fileType %s%s: use one of %s", given, fileType, suggest.Hint(name, names), strings.Join(names, ", "))
}
