package textformat

import (
	"bytes"
	"errors"
)

// skipHeader passes the first line that is not blank, and the rest of a
// heading with a quoted line break.
func (s *scanner) skipHeader() error {
	for {
		end, err := s.bufferLine()
		if err != nil {
			return err
		}
		line, start := s.buf[s.pos:end], s.offset()
		blank := s.isBlank(line)
		if !blank && !s.isComment(line) && s.special() < end {
			_ = s.nextQuoted() // A heading need not be well formed.
			if s.offset() > start {
				return nil
			}
			s.lf.at, s.cr.at = -1, -1
			end = s.lineEndFrom(s.pos)
		}
		if s.pass(end, 1); !blank {
			return nil
		}
	}
}

// skipTo moves to the first record that starts at or after an offset.
func (s *scanner) skipTo(offset int64) error {
	for s.offset() < offset {
		plain := s.buf[s.pos:min(int64(s.special()), offset-s.base)]
		if i := bytes.LastIndexByte(plain, s.lf.want); i >= 0 {
			s.lines += s.countLines(plain[:i+1])
			s.pos += i + 1
			continue
		}
		if err := s.next(); err != nil && !errors.As(err, new(*flaw)) {
			return err
		}
	}
	return nil
}

func (s *scanner) countLines(text []byte) int64 {
	lines := bytes.Count(text, []byte{s.lf.want})
	if s.recordEnd == 0 && bytes.IndexByte(text, '\r') >= 0 {
		lines += bytes.Count(text, []byte("\r")) - bytes.Count(text, []byte("\r\n"))
	}
	return int64(lines)
}
