// Gives a guest one tool under a policy: a payment is allowed, a larger one is denied, and an
// endless loop is stopped.
#include <stockade/stockade.h>

#include <chrono>
#include <iostream>

namespace {

using stockade::Value;

Value TransferMoney(const Value& arguments) {
  std::cout << "host: paying " << arguments["amount"].as_double() << " to "
            << arguments["to"].as_string() << '\n';
  return Value::Object{{"receipt", 1}};
}

void Show(const stockade::RunResult& result) {
  std::cout << result.status << ": "
            << (result.error ? result.error->message : result.value.to_json()) << '\n';
}

}  // namespace

int main() try {
  const stockade::Policy policy(
      Value::parse(R"({"tools": {"transfer_money": {"arguments": {"amount": ">0, <=1000"}}}})"));
  const stockade::Tool transfer_money{
      .name = "transfer_money",
      .description = "Send money to a payee.",
      .schema = Value::parse(R"({
        "type": "object",
        "properties": {"to": {"type": "string"}, "amount": {"type": "number"}},
        "required": ["to", "amount"]
      })"),
      .function = TransferMoney,
  };

  stockade::Sandbox box(policy, {.tools = {transfer_money}});
  Show(box.run("await transfer_money(to='bob', amount=50)"));
  Show(box.run("await transfer_money({to: 'eve', amount: 5000})", "javascript"));
  Show(box.run("while True: pass", "python", {.timeout = std::chrono::milliseconds(200)}));
} catch (const stockade::StockadeError& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
