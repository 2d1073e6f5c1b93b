package files

import (
	"bytes"
	"fmt"
)

// Expect names the mend if the file plainly has another fileType than this.
func (in *Input) Expect(fileType string) error {
	head, err := in.Head(4)
	if err != nil {
		return err
	}
	actual := ""
	switch {
	case len(head) < 4:
	case string(head) == "Obj\x01":
		actual = "avro"
	case string(head) == "RCF\x01":
		actual = "rc"
	case string(head) == "SEQ\x06" && fileType != "rc":
		actual = "seq"
	case string(head) == "PAR1" || string(head) == "PARE":
		actual = "parquet"
	case string(head[:3]) == "ORC":
		actual = "orc"
	}
	// Text too may start with ORC or PAR1, but does not end with it.
	if fileType == "text" && (actual == "orc" || actual == "parquet") {
		tail := make([]byte, 4)
		if _, err := in.ReadAt(tail, in.Size-4); err != nil || !bytes.HasPrefix(tail, head[:3]) || tail[3] == '\n' {
			return err
		}
	}
	switch {
	case actual != "" && actual != fileType:
		return fmt.Errorf("its fileType is %s, not %s: read it with hdfsreader, and set fileType to %[1]q", actual, fileType)
	case actual == "" && fileType != "text" && string(head) != "SEQ\x06":
		return fmt.Errorf("it is not a file of type %s: set fileType to the one that it has, such as text, csv or json",
			fileType)
	}
	return nil
}
