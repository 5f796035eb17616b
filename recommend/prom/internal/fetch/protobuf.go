package fetch

import (
	"errors"

	"google.golang.org/protobuf/encoding/protowire"
)

// Messages with chunks are read in place. Generated code copies each chunk, which takes a third of the time of a remote read.

var errBadMessage = errors.New("a message that does not decode")

// eachField visits the fields of a protobuf message. A value that has a length comes without it.
func eachField(message []byte, visit func(protowire.Number, []byte) error) error {
	for len(message) > 0 {
		field, kind, n := protowire.ConsumeTag(message)
		if n < 0 {
			return errBadMessage
		}
		message = message[n:]
		if n = protowire.ConsumeFieldValue(field, kind, message); n < 0 {
			return errBadMessage
		}
		value := message[:n]
		if kind == protowire.BytesType {
			value, _ = protowire.ConsumeBytes(value)
		}
		if err := visit(field, value); err != nil {
			return err
		}
		message = message[n:]
	}
	return nil
}

// pick returns two fields of a message: a number, and one that has a length.
func pick(message []byte, numberField, dataField protowire.Number) (number uint64, data []byte, err error) {
	err = eachField(message, func(field protowire.Number, value []byte) error {
		switch field {
		case numberField:
			number, _ = protowire.ConsumeVarint(value)
		case dataField:
			data = value
		}
		return nil
	})
	return number, data, err
}
