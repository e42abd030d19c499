package payload

import (
	"crypto/rand"
	"strings"
	"testing"

	"go.temporal.io/sdk/converter"
)

func TestEachSizeIsReadBack(t *testing.T) {
	plain := converter.GetDefaultDataConverter()
	small, large := "small", strings.Repeat("large ", 1<<20)
	for name, c := range map[string]struct {
		value          string
		writer, reader converter.DataConverter
		most           int
	}{
		"small, by any client":       {small, Converter(), plain, 10},
		"large":                      {large, Converter(), Converter(), 10_000},
		"large, from an old release": {large, plain, Converter(), len(large) + 2},
	} {
		stored, err := c.writer.ToPayload(c.value)
		if err != nil || len(stored.GetData()) > c.most {
			t.Fatalf("%s: stored %d bytes (%v)", name, len(stored.GetData()), err)
		}
		var got string
		if err := c.reader.FromPayload(stored, &got); err != nil || got != c.value {
			t.Errorf("%s: read %d bytes (%v)", name, len(got), err)
		}
	}
}

func TestFitsGoesByTheStoredSize(t *testing.T) {
	noise := make([]byte, Limit+1)
	if !Fits(noise) {
		t.Error("zeros do not fit")
	}
	_, _ = rand.Read(noise) // it never fails
	if Fits(noise) {
		t.Error("noise fits")
	}
}
