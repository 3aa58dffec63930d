package jsonin

import (
	"cmp"
	"crypto/md5"
	"encoding/base64"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
	"uuid"

	"github.com/cairn-cdc/cairn/trail"
)

// logicalTypes has the encodings of the last parts of schemas' names.
var logicalTypes = map[string]*encoding{
	"Date": asDays, "IsoDate": asDays, "Year": asInt,
	"Time": clock(time.Millisecond), "MicroTime": clock(time.Microsecond), "NanoTime": clock(time.Nanosecond),
	"IsoTime":   clock(time.Millisecond),
	"Timestamp": moment(trail.KindTimestamp, time.Millisecond), "IsoTimestamp": moment(trail.KindTimestamp, time.Millisecond),
	"MicroTimestamp": moment(trail.KindTimestamp, time.Microsecond), "NanoTimestamp": moment(trail.KindTimestamp, time.Nanosecond),
	"ZonedTimestamp": moment(trail.KindTimestampTZ, time.Millisecond),
	"ZonedTime": {trail.KindOther, "time with time zone", func(v JSON) (string, error) {
		return strings.Replace(v.Text(), "Z", "+00", 1), nil
	}},
	"MicroDuration": interval(time.Microsecond), "NanoDuration": interval(time.Nanosecond),
	"Interval": asWritten(trail.KindOther, "interval"),
	"Json":     asWritten(trail.KindJSON, ""), "Uuid": asWritten(trail.KindUUID, ""),
	"VariableScaleDecimal": {kind: trail.KindDecimal, spell: spellVariableScale},
	"Point":                {kind: trail.KindOther, spell: spellPoint},
	"Geometry":             {kind: trail.KindOther, spell: spellGeometry}, "Geography": {kind: trail.KindOther,
		spell: spellGeometry},
}

// shape returns a table's definition: the one that the schema has, or else the columns seen so far.
func (d *debeziumDecoder) shape(name trail.Name, schema JSON) (*Shape, error) {
	if t, ok := d.tables[name]; ok && (schema.IsNull() || schema == t.from) {
		return t.Shape, nil
	}
	shape, err := d.options.newShape(name, trail.Partial|trail.Encoded)
	if err != nil {
		return nil, err
	}
	shape.unavailable = d.unavailable
	for image := range member(schema, "fields").Elements() {
		if field := member(image, "field"); field != `"before"` && field != `"after"` {
			continue
		}
		for field := range member(image, "fields").Elements() {
			if _, err := shape.encoded(d.column(field)); err != nil {
				return nil, err
			}
			shape.table.Traits = trail.Encoded
		}
	}
	d.tables[shape.table.Name] = known{shape, schema.clone()}
	return shape, nil
}

func (d *debeziumDecoder) column(field JSON) (trail.Column, *encoding) {
	c := trail.Column{Name: member(field, "field").Text(), NotNull: member(field, "optional") == "false"}
	typ, name, parameters := member(field, "type").Text(), member(field, "name").Text(), member(field, "parameters")
	parameter := func(name string) int {
		n, _ := strconv.Atoi(member(parameters, name).Text()) // 0 if it is not given
		return n
	}
	logical := name[strings.LastIndexByte(name, '.')+1:]
	if e := logicalTypes[logical]; e != nil {
		return c, e
	}
	switch {
	case logical == "Decimal":
		if scale, size := parameter("scale"), parameter("connect.decimal.precision"); scale >= 0 && size > scale {
			c.Size, c.Scale = size, scale
		}
		return c, scaled(parameter("scale"))
	case logical == "Bits":
		return c, bits(parameter("length"))
	case typ == "string":
		return c, asWritten(trail.KindText, "")
	case typ == "map":
		return c, asWritten(trail.KindJSON, "")
	case typ == "array" && member(member(field, "items"), "type") != `"array"`:
		_, element := d.column(member(field, "items"))
		return c, array(element)
	case typ == "boolean":
		return c, asBool
	case typ == "bytes":
		return c, cmp.Or(d.options.binary, asBase64)
	case strings.HasPrefix(typ, "int") && !strings.Contains(name, ".time."):
		c.Size = int(whole(typ[len("int"):], 10) / 8)
		return c, asInt
	case typ == "float" || typ == "float32":
		c.Size = 4
		return c, asFloat
	case typ == "double" || typ == "float64":
		c.Size = 8
		return c, asFloat
	}
	refusal := fmt.Errorf("cairn does not know the type %.80q; say how to read it with the setting column-type", cmp.Or(name, typ))
	return c, &encoding{kind: trail.KindOther, spell: func(JSON) (string, error) { return "", refusal }}
}

// selfDescribed is the Convert for a value with no schema. Two kinds of object need none.
func selfDescribed(column *trail.Column, v JSON) (trail.Value, error) {
	spell := spellVariableScale
	switch {
	case member(v, "scale") != "" && member(v, "value").IsString():
	case member(v, "wkb").IsString():
		spell = spellPoint
	default:
		return Plain(column, v)
	}
	text, err := spell(v)
	return trail.Text(text), err
}

func spellVariableScale(v JSON) (string, error) {
	if !v.IsObject() {
		return spellNumber(v)
	}
	scale, err := strconv.Atoi(member(v, "scale").Text())
	if err != nil {
		return "", errors.New(`a decimal needs a whole "scale"`)
	}
	return spellScaled(member(v, "value"), scale)
}

func spellPoint(v JSON) (string, error) {
	if x, y := member(v, "x"), member(v, "y"); !x.IsNull() && !y.IsNull() && member(v, "srid").IsNull() {
		return "(" + x.Text() + "," + y.Text() + ")", nil
	}
	return spellGeometry(v)
}

// spellGeometry spells a shape as PostGIS does: extended WKB in hex.
func spellGeometry(v JSON) (string, error) {
	const header, hasSRID = 5, 0x20
	wkb, err := fromBase64(member(v, "wkb"))
	if srid := uint32(whole(member(v, "srid").Text(), 10)); srid != 0 && len(wkb) >= header {
		order, flags := binary.AppendByteOrder(binary.BigEndian), &wkb[1]
		if wkb[0] == 1 {
			order, flags = binary.LittleEndian, &wkb[4]
		}
		if *flags&hasSRID == 0 {
			*flags |= hasSRID
			wkb = slices.Insert(wkb, header, order.AppendUint32(nil, srid)...)
		}
	}
	return strings.ToUpper(hex.EncodeToString(wkb)), err
}

// placeholder is what Debezium sends for a large value that has not changed, in each type's spelling.
type placeholder struct {
	spellings []string
	shortest  int
	// seen says that one has been met since it was cleared.
	seen bool
}

func newPlaceholder(text string) *placeholder {
	var codes []string
	for _, b := range []byte(text) {
		codes = append(codes, strconv.Itoa(int(int8(b))))
	}
	quoted, encoded := string(appendString(nil, text)), base64.StdEncoding.EncodeToString([]byte(text))
	return &placeholder{shortest: len(text) + 2, spellings: []string{
		text, encoded, hex.EncodeToString([]byte(text)), "[" + quoted + "]", `["` + encoded + `"]`, "[" + strings.Join(codes,
			",") + "]",
		"{" + quoted + ":" + quoted + "}", `["` + javaUUID(text) + `"]`,
	}}
}

// javaUUID is Java's UUID.nameUUIDFromBytes, which hashes no name space.
func javaUUID(name string) string {
	id := uuid.UUID(md5.Sum([]byte(name)))
	id[6], id[8] = id[6]&0x0f|0x30, id[8]&0x3f|0x80
	return id.String()
}

func (p *placeholder) is(v JSON) bool {
	const longest = 4096
	if p == nil || len(v) < p.shortest || len(v) > longest {
		return false
	}
	text := v.Text()
	if !v.IsString() {
		text = strings.Join(strings.Fields(text), "")
	}
	found := slices.Contains(p.spellings, text)
	p.seen = p.seen || found
	return found
}
