package results

import (
	"cmp"
	"math/bits"
	"slices"
)

// A row that loses a part of its identity matches no baseline, or the wrong
// one, and so would pass the gate untested. This file finds such rows.

// fieldSet has a bit for each of identityFields.
type fieldSet uint16

var identityFields = [...]string{"isl", "osl", "hw", "model_prefix", "framework", "precision", "conc", "tp", "ep", "dp_attention", "spec_decoding"}

// workloadFields are isl and osl, which only fixed-length points need.
const workloadFields fieldSet = 0b11

// unstated returns the parts of its identity that a row leaves to a default.
func (o object) unstated(id identity) fieldSet {
	either := func(name string) bool { return o.has(name) || o.has("prefill_"+name) }
	// Only on the dashboard is "model" the prefix.
	prefixed := o.text("infmax_model_prefix", "model_prefix") != "" || o.has("metrics") && id.ModelPrefix != ""
	var absent fieldSet
	for i, stated := range [len(identityFields)]bool{
		id.ISL > 0, id.OSL > 0, id.Hardware != "", prefixed, id.Framework != "", id.Precision != "", id.Conc > 0,
		o.count("tp")+o.count("prefill_tp") > 0, either("ep"), either("dp_attention"), o.has("spec_decoding") || o.has("spec_method"),
	} {
		if !stated {
			absent |= 1 << i
		}
	}
	return absent
}

// identityFlaw names a part of its identity that a row sets to something unusable.
func (o object) identityFlaw() Cause {
	flaw := o.badCount("isl", "osl", "conc")
	for _, prefix := range []string{"", "prefill_", "decode_"} {
		flaw = cmp.Or(flaw, o.badCount(prefix+"tp", prefix+"ep", prefix+"num_workers"),
			o.metrics().badCount(prefix+"pp", prefix+"dcp_size", prefix+"pcp_size"))
	}
	for _, name := range []string{"hw", "hardware", "infmax_model_prefix", "model_prefix", "framework", "precision", "spec_decoding", "spec_method"} {
		if o.word(name) == "nan" {
			flaw = cmp.Or(flaw, Cause{Reason: MissingField, Got: name})
		}
	}
	return flaw
}

// badSwitch names a part of a point's identity that is neither true nor false.
func (o object) badSwitch(id identity) Cause {
	names := []string{"is_multinode", "disagg", "dp_attention"}
	if id.Multinode || !o.has("tp") {
		names[2] = "prefill_dp_attention"
	}
	if id.Disagg {
		names = append(names, "decode_dp_attention")
	}
	for _, name := range names {
		if !slices.Contains([]string{"", "true", "false", "1", "0"}, o.word(name)) {
			return Cause{Reason: MissingField, Got: name}
		}
	}
	return Cause{}
}

// lack names the first field of a set, if it has any.
func (s fieldSet) lack() Cause {
	if s == 0 {
		return Cause{}
	}
	return Cause{Reason: MissingField, Got: identityFields[bits.TrailingZeros16(uint16(s))]}
}

// withGapsFlawed marks each row that leaves out what its fellows state.
func withGapsFlawed(rows Rows) Rows {
	rows = Rows{slices.Clone(rows.Samples), slices.Clone(rows.Scores)}
	var bySamples, byScores fieldSet
	for _, s := range rows.Samples {
		bySamples |= ^s.Unstated
	}
	for i, s := range rows.Samples {
		gaps := s.Unstated & bySamples
		if s.Agentic {
			gaps &^= workloadFields
		}
		rows.Samples[i].Flaw = cmp.Or(s.Flaw, gaps.lack())
	}
	for _, s := range rows.Scores {
		byScores |= ^s.Unstated
	}
	for i, s := range rows.Scores {
		rows.Scores[i].Flaw = cmp.Or(s.Flaw, (s.Unstated & byScores).lack())
	}
	return rows
}
