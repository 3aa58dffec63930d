// Package logging writes logs with one line for each event, whatever text the event quotes.
package logging

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"time"
	"unicode"

	"go.uber.org/zap"
	"go.uber.org/zap/buffer"
	"go.uber.org/zap/zapcore"
)

// New returns a logger that writes "date time LEVEL message" to each writer.
func New(writers ...io.Writer) *zap.Logger {
	encoder := zapcore.NewConsoleEncoder(zapcore.EncoderConfig{
		TimeKey: "time", LevelKey: "level", MessageKey: "message", ConsoleSeparator: "  ",
		EncodeTime:     zapcore.TimeEncoderOfLayout(time.DateTime),
		EncodeLevel:    zapcore.CapitalLevelEncoder,
		EncodeDuration: zapcore.StringDurationEncoder,
	})
	sinks := make([]zapcore.WriteSyncer, len(writers))
	for i, w := range writers {
		sinks[i] = zapcore.AddSync(w)
	}
	core := zapcore.NewCore(oneLine{encoder}, zapcore.Lock(zapcore.NewMultiWriteSyncer(sinks...)), zap.InfoLevel)
	return zap.New(core, zap.ErrorOutput(zapcore.AddSync(io.Discard)))
}

// oneLine escapes the message. The fields are JSON, and so escaped already.
type oneLine struct{ zapcore.Encoder }

func (e oneLine) Clone() zapcore.Encoder { return oneLine{e.Encoder.Clone()} }

func (e oneLine) EncodeEntry(entry zapcore.Entry, fields []zapcore.Field) (*buffer.Buffer, error) {
	entry.Message = Escape(entry.Message)
	return e.Encoder.EncodeEntry(entry, fields)
}

// Escape spells out the characters that could end a line or steer a terminal, as in \n.
func Escape(text string) string {
	var b strings.Builder
	for _, r := range text {
		if unicode.IsGraphic(r) {
			b.WriteRune(r)
		} else {
			b.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		}
	}
	return b.String()
}

// generations is how many aged files are kept.
const generations = 9

// Age renames path to path.1, and older ones up to path.9, which is dropped.
func Age(path string) error {
	for n := generations; n > 0; n-- {
		newer := path
		if n > 1 {
			newer = fmt.Sprintf("%s.%d", path, n-1)
		}
		if err := os.Rename(newer, fmt.Sprintf("%s.%d", path, n)); err != nil && !errors.Is(err, os.ErrNotExist) {
			return err
		}
	}
	return nil
}
