// Package jsonin fills a trail from a stream of JSON messages, and writes a
// trail out again in cairn's own JSON format.
//
// A Decoder knows one format. It turns messages into changes and commits for a
// Sink, which appends whole transactions only, in constant memory. Import
// drives the two from a file or a pipe. Numbers never pass through a float.
package jsonin

import (
	"fmt"
	"strings"
)

// Decoder reads the messages of one stream. A message's text stays valid, but
// a part that is kept for long should be cloned, as it pins the whole.
type Decoder interface {
	// Decode gives one message's changes and commits to the Sink.
	Decode(message JSON) error
	// End is called at the end of the input, and commits a transaction that only
	// the next message would have ended. Changes left uncommitted are an error.
	End() error
}

// Format is one kind of stream.
type Format struct {
	Name string
	New  func(*Sink) Decoder
}

// formats lists the formats, the default first.
var formats = []Format{
	{Name: "cairn", New: newCairnDecoder},
}

// FormatNames lists the formats' names, the default first.
func FormatNames() []string {
	names := make([]string, len(formats))
	for i, format := range formats {
		names[i] = format.Name
	}
	return names
}

// FormatNamed finds a format.
func FormatNamed(name string) (Format, error) {
	for _, format := range formats {
		if strings.EqualFold(format.Name, name) {
			return format, nil
		}
	}
	return Format{}, fmt.Errorf("unknown format %q; the formats are %s", name, strings.Join(FormatNames(), ", "))
}
