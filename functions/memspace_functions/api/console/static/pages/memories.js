import { memoryList } from "../memory/memory-list.js";
import { page } from "../ui/layout.js";

export const render = ({ space }) =>
  page(
    {
      title: "Memories",
      about: "Only approved memories are searched, or put in an agent's prompt.",
    },
    memoryList(space),
  );
