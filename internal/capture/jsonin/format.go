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
	// End is called when the input ends or has long been quiet, and commits a
	// transaction that only the next message would have ended.
	End() error
	// Salvage is called after an error, and commits the changes that are not known to be part of more.
	Salvage() error
	// Open says whether a transaction has begun and not ended.
	Open() bool
}

// Format is one kind of stream.
type Format struct {
	Name string
	new  func(*Sink, *Options) Decoder
	// spreads says that a message may be a whole transaction, with an array called "change".
	spreads bool
	options Options
}

// formats lists the formats, the default first.
var formats = []Format{
	{Name: "cairn", new: newCairnDecoder},
	{Name: debezium, new: newDebeziumDecoder},
	{Name: oggJSON, new: newOggDecoder},
	{Name: wal2json, new: newWalDecoder, spreads: true},
	{Name: openLog, new: newOpenLogDecoder},
}

const debezium, oggJSON, wal2json, openLog = "debezium", "ogg-json", "wal2json", "openlogreplicator"

// New returns a Decoder that gives its changes to a Sink.
func (f Format) New(sink *Sink) Decoder {
	sink.resume(f.Name)
	return f.new(sink, &f.options)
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
