<?php

declare(strict_types=1);

namespace Talario\Pretrained;

use SplFileInfo;
use Talario\Internal\Pretrained\Chat\Tools;
use Talario\Internal\Pretrained\Repository;
use Talario\Internal\Pretrained\TaskInputs;
use Talario\Internal\Pretrained\Text\ChatTemplate;
use Talario\Internal\Pretrained\Text\Vocabulary;

/** Turns text into a published model's tokens, and back. */
final class Tokenizer
{
    private function __construct(
        private readonly Vocabulary $vocabulary,
        private readonly ChatTemplate $template,
    ) {}

    /**
     * @param string|SplFileInfo $repoOrFolder or a GGUF file
     * @param ?string $revision a branch, a tag or a commit on the hub
     * @param ?string $file a GGUF file in the repository or the folder
     */
    public static function load(string|SplFileInfo $repoOrFolder, ?string $revision = null, ?string $file = null): self
    {
        return Repository::load((string) $repoOrFolder, $revision, self::of(...), $file);
    }

    /** @internal */
    public static function of(Repository $repository): self
    {
        $vocabulary = new Vocabulary($repository);
        return new self($vocabulary, new ChatTemplate($vocabulary, $repository));
    }

    /** @internal */
    public function vocabulary(): Vocabulary
    {
        return $this->vocabulary;
    }

    /** @internal */
    public function template(): ChatTemplate
    {
        return $this->template;
    }

    /** @internal Whether a later token can remove a space from the decoded text. */
    public function cleansUp(): bool
    {
        return $this->vocabulary->cleansUp;
    }

    /**
     * @param bool $addSpecialTokens whether to add those that go around a text, such as [CLS] and [SEP]
     * @param ?int $maxLength the number of tokens that a longer text is truncated to
     * @return list<int>
     */
    public function encode(string $text, bool $addSpecialTokens = true, ?int $maxLength = null): array
    {
        return $this->vocabulary->encode($text, $addSpecialTokens, $maxLength);
    }

    /** @param list<int> $ids */
    public function decode(array $ids, bool $skipSpecialTokens = false): string
    {
        return $this->vocabulary->decode($ids, $skipSpecialTokens);
    }

    /**
     * Formats a conversation as a prompt. A special token within a message stays plain text.
     *
     * @param iterable<array<string, mixed>> $messages
     * @param bool $addGenerationPrompt whether to open the assistant's turn
     * @param iterable<array<string, mixed>|object> $tools as `TextGenerator::complete()` takes them
     */
    public function applyChatTemplate(
        iterable $messages,
        bool $addGenerationPrompt = false,
        iterable $tools = [],
    ): string {
        return $this->template->render(
            TaskInputs::keyed($messages),
            $addGenerationPrompt,
            (new Tools($tools))->definitions,
        );
    }
}
