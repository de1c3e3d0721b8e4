<?php

declare(strict_types=1);

namespace Talario\Pretrained;

use Generator;
use Talario\Exception\ArgumentException;
use Talario\Internal\Pretrained\Family;
use Talario\Internal\Pretrained\Repository;
use Talario\Internal\Pretrained\Text\Generation;
use Talario\Internal\Pretrained\Text\GenerationConfig;
use Talario\Internal\Pretrained\Text\Sampler;
use Talario\Internal\Pretrained\Text\StreamingDecoder;
use Talario\Internal\Pretrained\Text\TextFamily;
use Talario\Internal\Pretrained\Text\TransformerModel;
use Talario\Internal\Support\Check;
use Talario\Tensor;

/** Continues a text, or answers in a conversation, with a published language model. */
final class TextGenerator
{
    private readonly Tokenizer $tokenizer;
    private readonly TransformerModel $model;
    private readonly GenerationConfig $config;

    private function __construct(Repository $repository)
    {
        $family = Family::find($repository, TextFamily::DECODERS);
        $this->config = new GenerationConfig($repository, $family->spec->vocabulary);
        $this->tokenizer = Tokenizer::of($repository);
        $this->model = (new TransformerModel($family->spec, $family->loader(keepsHalf: true)))->eval();
    }

    /** @param ?string $revision a branch, a tag or a commit on the hub */
    public static function load(string $repoOrFolder, ?string $revision = null): self
    {
        return Repository::load($repoOrFolder, $revision, static fn(Repository $files): self => new self($files));
    }

    public function tokenizer(): Tokenizer
    {
        return $this->tokenizer;
    }

    /**
     * The continuation. Each token is the likeliest one, unless `$temperature`, `$topK` or `$topP` is given.
     * It ends at the model's end token, before a stop string, or when the model's context is full.
     *
     * @param string|list<array{role: string, content: string}> $prompt a text, or messages for the chat template
     * @param ?int $seed by default, one from the engine's generator
     * @param string|list<string> $stop
     */
    public function generate(
        string|array $prompt,
        int $maxNewTokens = 256,
        ?float $temperature = null,
        ?int $topK = null,
        ?float $topP = null,
        ?int $seed = null,
        string|array $stop = [],
    ): string {
        return implode('', [...$this->stream($prompt, $maxNewTokens, $temperature, $topK, $topP, $seed, $stop)]);
    }

    /**
     * The same text in pieces, as it is generated. Each piece is whole characters.
     *
     * @param string|list<array{role: string, content: string}> $prompt
     * @param string|list<string> $stop
     * @return Generator<int, string>
     */
    public function stream(
        string|array $prompt,
        int $maxNewTokens = 256,
        ?float $temperature = null,
        ?int $topK = null,
        ?float $topP = null,
        ?int $seed = null,
        string|array $stop = [],
    ): Generator {
        Check::atLeast('generate', 0, ['maxNewTokens' => $maxNewTokens]);
        [$ids, $sampler] = [$this->encode($prompt), $this->config->sampler($temperature, $topK, $topP, $seed)];
        $count = min($maxNewTokens, $this->model->spec->maxTokens - count($ids));
        $decoder = new StreamingDecoder($this->tokenizer, $ids, [...((array) $stop), ...$this->config->stops]);
        return $this->pieces($ids, $count, $sampler, $decoder);
    }

    /**
     * @param string|list<array{role: string, content: string}> $prompt
     * @return list<int>
     */
    private function encode(string|array $prompt): array
    {
        $room = $this->model->spec->maxTokens;
        // A template writes the special tokens itself.
        $text = is_string($prompt) ? $prompt : $this->tokenizer->applyChatTemplate($prompt, addGenerationPrompt: true);
        $ids = $this->tokenizer->encode($text, addSpecialTokens: is_string($prompt), maxLength: $room);
        return match (true) {
            count($ids) >= $room => throw new ArgumentException(
                "generate: the prompt fills the model's context of {$room} tokens",
            ),
            $ids !== [] => $ids,
            $this->config->startIds !== [] => $this->config->startIds,
            default => throw new ArgumentException('generate: the prompt is empty'),
        };
    }

    /**
     * @param list<int> $ids
     * @return Generator<int, string>
     */
    private function pieces(array $ids, int $count, Sampler $sampler, StreamingDecoder $decoder): Generator
    {
        $process = fn(Tensor $logits, array $all): Tensor => $this->config->processor->apply(
            $logits,
            $all,
            count($all) - count($ids),
            (count($all) - count($ids)) === ($count - 1),
        );
        foreach ((new Generation($this->model, $ids, $count, $this->config->endIds, $process))->sample(
            $sampler,
        ) as $id) {
            $piece = $decoder->add($id);
            if ($piece !== '') {
                yield $piece;
            }
            if ($decoder->hasStopped) {
                break;
            }
        }
        $rest = $decoder->finish();
        if ($rest !== '') {
            yield $rest;
        }
    }
}
