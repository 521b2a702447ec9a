// One streamed call through the official client, which takes its address from OPENAI_BASE_URL.
import OpenAI from "openai";

const stream = await new OpenAI().chat.completions.create({
  model: "gpt-4o-mini",
  messages: [
    { role: "system", content: "You are a coding agent." },
    { role: "user", content: "Hello from Node" },
  ],
  tools: [{ type: "function", function: { name: "read_file", parameters: { type: "object" } } }],
  stream: true,
  stream_options: { include_usage: true },
});
for await (const chunk of stream) process.stdout.write(chunk.choices[0]?.delta.content ?? "");
