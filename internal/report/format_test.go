package report

import (
	"testing"

	"github.com/nightbump/nightbump/internal/report/numbers"
)

func TestNumberFormats(t *testing.T) {
	for _, c := range [][2]string{
		{numbers.Decimal(3329.2, 2), "3,329.2"},
		{numbers.Decimal(135, 2), "135"},
		{numbers.Decimal(999.999, 2), "1,000"},
		{numbers.Decimal(1234567.891, 2), "1,234,567.89"},
		{integer(1300), "1,300"},
		{change(0.0616), "+6.2%"},
		{change(-0.17), "-17%"},
		{change(12.345), "+1,234.5%"},
		{change(-0.0004), "0%"},
		{change(0.0004), "0%"},
		{numbers.Score(0.97), "97.00%"},
		{scoreChange(-0.003), "-0.30 pp"},
		{scoreChange(0.0125), "+1.25 pp"},
		{scoreChange(-0.00001), "0.00 pp"},
		{estimate(1284), "1,300"},
		{estimate(0.347), "0.35"},
	} {
		if c[0] != c[1] {
			t.Errorf("got %q, want %q", c[0], c[1])
		}
	}
}
