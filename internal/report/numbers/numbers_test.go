package numbers

import (
	"math/rand"
	"strconv"
	"strings"
	"testing"
	"testing/quick"
)

func TestDecimalRoundsAsStrconvDoes(t *testing.T) {
	property := func(thousandths int32, places uint8) bool {
		value, decimals := float64(thousandths>>(places%32))/1000, int(places%3)
		want, _ := strconv.ParseFloat(strconv.FormatFloat(value, 'f', decimals, 64), 64)
		text := Decimal(value, decimals)
		got, err := strconv.ParseFloat(strings.ReplaceAll(text, ",", ""), 64)
		return err == nil && got == want && text != "-0"
	}
	seeded := &quick.Config{MaxCount: 20_000, Rand: rand.New(rand.NewSource(1))} //nolint:gosec // seeded on purpose
	if err := quick.Check(property, seeded); err != nil {
		t.Error(err)
	}
}
