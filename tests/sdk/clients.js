// Calls each official client as its README does. They find the gateway through their base-URL variables alone.
import Anthropic from "@anthropic-ai/sdk";
import OpenAI from "openai";

const messages = [{ role: "user", content: "hello" }];
const openai = new OpenAI();
const anthropic = new Anthropic();
const refusal = (error) => `${error.status} ${error.message}`;

let text = "";
for await (const chunk of await openai.chat.completions.create({ model: "m", messages, stream: true }))
  text += chunk.choices[0].delta.content;
console.log(`openai: ${text}`);
console.log(`openai: ${await openai.files.delete("f1").catch(refusal)}`);

const message = await anthropic.messages.create({ model: "m", max_tokens: 9, messages });
console.log(`anthropic: ${message.content[0].text}`);
console.log(`anthropic: ${await anthropic.models.list().catch(refusal)}`);
