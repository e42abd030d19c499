// Package payload encodes the values that Temporal stores. Small ones stay plain
// JSON, which Temporal's UI and CLI can show. Large ones are compressed.
package payload

import (
	"fmt"
	"slices"

	"github.com/klauspost/compress/zstd"
	"go.temporal.io/api/common/v1"
	"go.temporal.io/sdk/converter"
	"go.temporal.io/sdk/workflow"
	"google.golang.org/protobuf/proto"
)

const (
	// Limit is the most that a value which can be cut down may take. Temporal refuses 2 MB.
	Limit = 1_000_000

	largestPlain   = 256 << 10
	largestDecoded = 256 << 20
	// zstdEncoding is stored with each compressed payload.
	zstdEncoding = "binary/zstd"
)

// Converter returns the data converter that every client of the agent's workflows needs.
func Converter() converter.DataConverter {
	compressing := converter.NewCodecDataConverter(converter.GetDefaultDataConverter(), codec{})
	// Megabytes take a while on a busy machine, which is no deadlock.
	return workflow.DataConverterWithoutDeadlockDetection(compressing)
}

// Fits reports whether a value takes at most Limit bytes once it is encoded.
func Fits(value any) bool { return fits(Converter(), value) }

// FitsIn is Fits for the code of a workflow, whose deadlock detector it holds meanwhile.
func FitsIn(ctx workflow.Context, value any) bool {
	encoder := Converter()
	if aware, ok := encoder.(workflow.ContextAware); ok {
		encoder = aware.WithWorkflowContext(ctx)
	}
	return fits(encoder, value)
}

func fits(encoder converter.DataConverter, value any) bool {
	encoded, err := encoder.ToPayload(value)
	return err == nil && proto.Size(encoded) <= Limit
}

type codec struct{}

// Encode compresses the large payloads. Its window spans megabytes, as an image's
// name and digest recur far apart: among the pins, the queue and the lessons.
func (codec) Encode(payloads []*common.Payload) ([]*common.Payload, error) {
	encoded := slices.Clone(payloads)
	for i, payload := range payloads {
		if len(payload.GetData()) <= largestPlain {
			continue
		}
		plain, err := proto.Marshal(payload)
		if err != nil {
			return nil, err
		}
		encoder, err := zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1))
		if err != nil {
			return nil, err
		}
		encoded[i] = &common.Payload{
			Metadata: map[string][]byte{converter.MetadataEncoding: []byte(zstdEncoding)},
			Data:     encoder.EncodeAll(plain, nil),
		}
	}
	return encoded, nil
}

// Decode leaves alone what Encode did, and what was stored before there was compression.
func (codec) Decode(payloads []*common.Payload) ([]*common.Payload, error) {
	decoded := slices.Clone(payloads)
	for i, payload := range payloads {
		if string(payload.GetMetadata()[converter.MetadataEncoding]) != zstdEncoding {
			continue
		}
		var err error
		decoded[i], err = decompress(payload.GetData())
		if err != nil {
			return nil, fmt.Errorf("reading a compressed payload: %w", err)
		}
	}
	return decoded, nil
}

func decompress(data []byte) (*common.Payload, error) {
	decoder, err := zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxMemory(largestDecoded))
	if err != nil {
		return nil, err
	}
	defer decoder.Close()
	plain, err := decoder.DecodeAll(data, nil)
	if err != nil {
		return nil, err
	}
	payload := &common.Payload{}
	return payload, proto.Unmarshal(plain, payload)
}
