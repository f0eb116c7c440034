"""Message classes built by the protobuf library, the oracle for our own codec."""

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

Field = descriptor_pb2.FieldDescriptorProto


def message_classes(**messages):
    """Build proto3 classes from fields written as in a .proto file: `repeated int32 name = 1`."""
    file = descriptor_pb2.FileDescriptorProto(name="oracle.proto", syntax="proto3")
    for name, fields in messages.items():
        message = file.message_type.add(name=name)
        for line in fields:
            *label, kind, field_name, _, number = line.split()
            field = message.field.add(name=field_name, number=int(number))
            field.label = Field.LABEL_REPEATED if label == ["repeated"] else Field.LABEL_OPTIONAL
            if kind in messages:
                field.type_name = kind
            else:
                field.type = getattr(Field, f"TYPE_{kind.upper()}")
            if label == ["oneof"]:
                if not message.oneof_decl:
                    message.oneof_decl.add(name="choice")
                field.oneof_index = 0
    pool = descriptor_pool.DescriptorPool()
    pool.Add(file)
    return [message_factory.GetMessageClass(pool.FindMessageTypeByName(name)) for name in messages]
