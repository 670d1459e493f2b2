// Prints the touches of the server's camera, or of the pictures that follow the address.
//
//   touches [HOST:PORT [PICTURE...]]
//
// PVPP_TOKEN holds the token, and PVPP_TLS_CA the path of a certificate to trust.

#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <sstream>

#include "pvpp.h"

namespace {

std::string ReadFile(const char* path) {
  std::ifstream file(path, std::ios::binary);
  if (!file) {
    std::perror(path);
    std::exit(1);
  }
  std::ostringstream content;
  content << file.rdbuf();
  return content.str();
}

bool Print(const pvpp::v1::Result& result) {
  for (const auto& touch : result.touches()) {
    std::printf("%s %s %s %.3f %.3f %.3f\n", std::to_string(touch.id()).c_str(), Finger_Name(touch.finger()).c_str(),
                Phase_Name(touch.phase()).c_str(), touch.x(), touch.y(), touch.pressure_kpa());
  }
  return std::fflush(stdout) == 0;
}

}  // namespace

int main(int count, char** arguments) {
  pvpp::Options options;
  if (const char* token = std::getenv("PVPP_TOKEN")) options.token = token;
  if (const char* path = std::getenv("PVPP_TLS_CA")) options.certificate = ReadFile(path);
  pvpp::Client server(count > 1 ? arguments[1] : "127.0.0.1:50051", options);

  int next = 2;
  const auto next_picture = [&]() -> std::optional<pvpp::v1::Frame> {
    if (next == count) return std::nullopt;
    pvpp::v1::Frame frame;
    frame.set_encoded(ReadFile(arguments[next++]));
    return frame;
  };
  const grpc::Status status = count > 2 ? server.Stream(next_picture, Print) : server.Subscribe(Print);
  if (!status.ok()) std::fprintf(stderr, "error: %s\n", status.error_message().c_str());
  return status.ok() ? 0 : 1;
}
