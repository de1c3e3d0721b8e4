<?php

declare(strict_types=1);

namespace Talario\Internal\Pretrained\Chat;

use Talario\Exception\ArgumentException;
use Talario\Internal\Pretrained\TaskInputs;
use Talario\Internal\Support\Check;
use Talario\Pretrained\Tokenizer;

/**
 * What a model is asked: the text of its prompt, and the grammar that its reply must follow.
 *
 * @internal
 * @mago-expect lint:cyclomatic-complexity Each pair of arguments that conflict is a condition.
 */
final class Request
{
    /** How the model calls tools, if it has any. */
    public readonly ?ToolCallFormat $format;

    /** @var array<array-key, string> What ends the reply's text. */
    public readonly array $stops;

    private readonly string $text;
    private readonly bool $isChat;
    private readonly bool $mayReason;
    private readonly ?string $grammar;

    /**
     * @param string|iterable<mixed, mixed> $prompt
     * @param array<array-key, string> $stops
     * @param iterable<mixed, mixed> $tools
     */
    public function __construct(
        private readonly Tokenizer $tokenizer,
        string|iterable $prompt,
        array $stops = [],
        iterable $tools = [],
        string $toolChoice = 'auto',
        mixed $schema = null,
        ?bool $enableThinking = null,
        bool $mayCallSeveral = true,
    ) {
        Check::oneOf('generate', 'toolChoice', $toolChoice, ['auto', 'required']);
        [$tools, $template, $this->isChat] = [new Tools($tools), $tokenizer->template(), !is_string($prompt)];
        [$hasTools, $isForced] = [$tools->definitions !== [], $schema !== null || $toolChoice === 'required'];
        $conflict = match (true) {
            $hasTools && is_string($prompt) => 'tools need messages, and not a string',
            $hasTools && $schema !== null => 'give tools or a schema, and not both',
            !$hasTools && $toolChoice === 'required' => "toolChoice 'required' needs tools",
            $schema !== null && $stops !== [] => 'a stop string would cut the JSON off',
            $enableThinking !== null && is_string($prompt) => 'enableThinking needs messages, and not a string',
            $enableThinking === true && $isForced
                => "a schema or toolChoice 'required' leaves no room for enableThinking",
            default => null,
        };
        if ($conflict !== null) {
            throw new ArgumentException("generate: {$conflict}");
        }
        // A model such as Qwen 3 is told that it will not get to think before the JSON.
        $flags = $isForced || $enableThinking !== null ? ['enable_thinking' => $enableThinking ?? false] : [];
        $this->mayReason = $this->isChat && !$isForced;
        $this->text = is_string($prompt)
            ? $prompt
            : $template->render(TaskInputs::keyed($prompt), true, $tools->definitions, $flags);
        if ($enableThinking === false && Reasoning::isOpenedBy($this->text)) {
            throw new ArgumentException(
                "generate: this model's template always reasons, so enableThinking cannot be false",
            );
        }
        $this->format = $hasTools ? ToolCallFormat::of($template) : null;
        $this->stops = [...$stops, ...($this->format?->stops() ?? [])];
        // A SentencePiece model begins its reply with a space.
        $this->grammar = $schema === null
            ? $this->format?->grammar(
                $tools,
                $tokenizer->vocabulary()->specialTokens(),
                $toolChoice === 'required',
                $mayCallSeveral,
            )
            : 'start: " "? ' . SchemaGrammar::of(new JsonSchema($schema), ['object', 'array']);
    }

    public function isConstrained(): bool
    {
        return $this->grammar !== null;
    }

    /** @return list<int> at most this many of the prompt's tokens */
    public function encode(int $limit): array
    {
        // A template writes the special tokens itself.
        return $this->tokenizer->encode($this->text, addSpecialTokens: !$this->isChat, maxLength: $limit);
    }

    public function reasoning(): ?Reasoning
    {
        return $this->mayReason ? Reasoning::after($this->tokenizer, $this->text) : null;
    }

    /** @param list<int> $endIds */
    public function constraint(array $endIds): ?Constraint
    {
        return $this->grammar === null ? null : new Constraint($this->tokenizer->vocabulary(), $this->grammar, $endIds);
    }
}
