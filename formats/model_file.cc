#include "formats/model_file.h"

#include <vector>

#include "formats/event_file.h"
#include "formats/fields.h"
#include "formats/file_io.h"
#include "formats/graph_def.h"
#include "formats/message_file.h"

namespace grapnel {

absl::StatusOr<ModelFile> ReadModel(const std::string& path, const ReadOptions& /*options*/) {
  const absl::StatusOr<InputFile> input = InputFile::Open(path);
  if (!input.ok()) return input.status();
  absl::StatusOr<Message> message;
  if (IsEventFile(*input)) {
    message = ReadEventGraph(*input);
    if (!message.ok()) return message.status();
  } else {
    const absl::StatusOr<SharedBytes> content = input->ReadAll();
    if (!content.ok()) return content.status();
    message = DecodeMessageFile(*content);
    if (!message.ok()) return CannotRead(path, message.status().message());
  }
  absl::string_view graph = message->wire.view;
  if (message->type == MessageType::kSavedModel) graph = BytesField(graph, 2);
  if (message->type != MessageType::kGraphDef) graph = BytesField(graph, 2);
  ModelFile file{path, input->size(), std::make_unique<Model>()};
  const absl::Status status = DecodeGraphDef(message->wire.Slice(graph), *file.model);
  if (!status.ok()) return CannotRead(path, status.message());
  return file;
}

absl::Status CheckOutputPath(const ModelFile& /*file*/, const std::string& path) {
  return CheckWritable(path);
}

absl::StatusOr<int64_t> WriteModel(const ModelFile& file, const std::string& path) {
  WireWriter writer;
  EncodeGraphDef(*file.model, writer);
  if (writer.size() > kMaxMessageBytes) return CannotWrite(path, "it would be larger than 2 GB");
  std::vector<absl::string_view> pieces = writer.Pieces();
  absl::StatusOr<std::vector<std::string>> text;
  if (path.ends_with(".pbtxt")) {
    bool dropped = false;
    text = GraphDefText(writer.ToString(), dropped);
    if (!text.ok()) return CannotWrite(path, text.status().message());
    pieces.assign(text->begin(), text->end());
  }
  int64_t size = 0;
  for (const absl::string_view piece : pieces) size += static_cast<int64_t>(piece.size());
  if (absl::Status status = WriteFile(path, pieces); !status.ok()) return status;
  return size;
}

}  // namespace grapnel
