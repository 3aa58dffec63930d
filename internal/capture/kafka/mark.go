package kafka

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"github.com/cairn-cdc/cairn/apply"
	"github.com/cairn-cdc/cairn/internal/capture/jsonin"
)

// markVersion starts a Mark. The rest is a word "=TOPIC,ID" for each topic,
// and after it a word "PARTITION,OFFSET,EPOCH,NOTE" for each of its partitions.
const markVersion = "kafka1"

type partitionName struct {
	topic  string
	number int32
}

func (n partitionName) String() string {
	return fmt.Sprintf("topic %s partition %d", n.topic, n.number)
}

// place is the next offset to read, with the leader's epoch at the one before, which shows a log that was rewritten.
type place struct {
	offset int64
	epoch  int32
}

// partition is one stream of messages. One that the parameters no longer name has no decoder, and keeps its place.
type partition struct {
	partitionName
	topicID string
	// settled is where the trail has got to, and note is the decoder's own position there.
	settled place
	note    string
	// read is past the messages that have been decoded, and reading past the one that is being.
	read, reading place
	// end is how far the partition is known to go.
	end     int64
	silence int
	sink    *jsonin.Sink
	decoder jsonin.Decoder
}

func byName(p, q *partition) int {
	return cmp.Or(strings.Compare(p.topic, q.topic), cmp.Compare(p.number, q.number))
}

// appendMark spells the places of partitions, which are sorted by name.
func appendMark(b []byte, partitions []*partition) []byte {
	b = append(b, markVersion...)
	for i, p := range partitions {
		if i == 0 || p.topic != partitions[i-1].topic {
			b = append(append(append(append(b, " ="...), p.topic...), ','), p.topicID...)
		}
		b = append(strconv.AppendInt(append(b, ' '), int64(p.number), 10), ',')
		b = append(strconv.AppendInt(b, p.settled.offset, 10), ',')
		b = append(append(strconv.AppendInt(b, int64(p.settled.epoch), 10), ','), p.note...)
	}
	return b
}

func parseMark(mark string) (partitions []*partition, err error) {
	if mark == "" {
		return nil, nil
	}
	unreadable := apply.Setupf(
		"the trail was written from another source, or by a newer cairn; give this Extract a trail of its own")
	version, rest, _ := strings.Cut(mark, " ")
	if version != markVersion {
		return nil, unreadable
	}
	var topic, id string
	for word := range strings.FieldsSeq(rest) {
		if named, ok := strings.CutPrefix(word, "="); ok {
			topic, id, _ = strings.Cut(named, ",")
			continue
		}
		p := &partition{topic: topic, topicID: id}
		if _, err := fmt.Sscanf(word, "%d,%d,%d,", &p.number, &p.settled.offset, &p.settled.epoch); err != nil {
			return nil, unreadable
		}
		p.note = word[strings.LastIndexByte(word, ',')+1:]
		partitions = append(partitions, p)
	}
	return partitions, nil
}
