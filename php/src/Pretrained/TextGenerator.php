<?php

declare(strict_types=1);

namespace Talario\Pretrained;

use Generator;
use SplFileInfo;
use Talario\Exception\ArgumentException;
use Talario\Internal\Pretrained\Family;
use Talario\Internal\Pretrained\Quantization;
use Talario\Internal\Pretrained\Repository;
use Talario\Internal\Pretrained\Text\BeamSearch;
use Talario\Internal\Pretrained\Text\Generation;
use Talario\Internal\Pretrained\Text\GenerationConfig;
use Talario\Internal\Pretrained\Text\LogitsProcessor;
use Talario\Internal\Pretrained\Text\Sampler;
use Talario\Internal\Pretrained\Text\StreamingDecoder;
use Talario\Internal\Pretrained\Text\TextFamily;
use Talario\Internal\Pretrained\Text\Tokens;
use Talario\Internal\Pretrained\Text\TransformerModel;
use Talario\Internal\Support\Check;
use Talario\Tensor;

/**
 * Continues a text or a conversation with a published language model. An encoder-decoder model, such as T5 or BART,
 * reads the prompt and writes a new text: a summary, a translation or an answer.
 *
 * @mago-expect lint:excessive-parameter-list(2) They are the arguments of transformers' generate(), given by name.
 */
final class TextGenerator
{
    private readonly Tokenizer $tokenizer;
    private readonly TransformerModel $model;
    private readonly GenerationConfig $config;

    private function __construct(Repository $repository)
    {
        $family = Family::find($repository, TextFamily::GENERATORS);
        $this->config = new GenerationConfig($repository, $family->spec, $family->generationDefaults());
        $this->tokenizer = Tokenizer::of($repository);
        $this->model = (new TransformerModel($family->spec, $family->loader(keepsHalf: true)))->eval();
    }

    /**
     * @param string|SplFileInfo $repoOrFolder or a GGUF file
     * @param ?string $revision a branch, a tag or a commit on the hub
     * @param ?string $file a GGUF file in the repository or the folder
     * @param ?string $quantize 'q8' or 'q4' rounds the matrices of safetensors to 8 or 4 bits as they are read
     */
    public static function load(
        string|SplFileInfo $repoOrFolder,
        ?string $revision = null,
        ?string $file = null,
        ?string $quantize = null,
    ): self {
        $build = static fn(Repository $files): self => new self($files);
        $quantization = Quantization::of($quantize, Quantization::cases());
        return Repository::load((string) $repoOrFolder, $revision, $build, $file, $quantization);
    }

    public function tokenizer(): Tokenizer
    {
        return $this->tokenizer;
    }

    /**
     * The new text. It is the likeliest that greedy or beam search finds, unless `$temperature`, `$topK` or `$topP`
     * asks for sampling. It ends at the model's end token, before a stop string, or when the model's context is full.
     * The arguments from `$numBeams` on default to the repository's settings.
     *
     * @param string|list<array{role: string, content: string}> $prompt a text, or messages for the chat template
     * @param ?int $seed by default, one from the engine's generator
     * @param string|list<string> $stop
     * @param ?float $lengthPenalty a beam's log-probability is divided by its length to this power
     * @param bool|string|null $earlyStopping true stops once `$numBeams` texts are finished; false, once a better one
     *     is unlikely; and 'never', once a better one is impossible
     * @param ?float $repetitionPenalty above 1, it makes the tokens that have occurred less likely
     * @param ?int $noRepeatNgramSize no run of this many tokens occurs twice
     * @param ?int $minLength like `$minNewTokens`, but it also counts the tokens that the decoder starts with
     * @param ?int $forcedBosTokenId the first new token, if the decoder starts with a single one
     * @param ?int $forcedEosTokenId the last token, if the text reaches `$maxNewTokens`
     */
    public function generate(
        string|array $prompt,
        int $maxNewTokens = 256,
        ?float $temperature = null,
        ?int $topK = null,
        ?float $topP = null,
        ?int $seed = null,
        string|array $stop = [],
        ?int $numBeams = null,
        ?float $lengthPenalty = null,
        bool|string|null $earlyStopping = null,
        ?float $repetitionPenalty = null,
        ?int $noRepeatNgramSize = null,
        ?int $minLength = null,
        ?int $minNewTokens = null,
        ?int $forcedBosTokenId = null,
        ?int $forcedEosTokenId = null,
    ): string {
        // @mago-expect analysis:too-few-arguments The two methods have the same parameters.
        return implode('', [...$this->stream(...func_get_args())]);
    }

    /**
     * The same text in pieces of whole characters, as it is generated. Beam search has no text until it is done.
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
        ?int $numBeams = null,
        ?float $lengthPenalty = null,
        bool|string|null $earlyStopping = null,
        ?float $repetitionPenalty = null,
        ?int $noRepeatNgramSize = null,
        ?int $minLength = null,
        ?int $minNewTokens = null,
        ?int $forcedBosTokenId = null,
        ?int $forcedEosTokenId = null,
    ): Generator {
        Check::atLeast('generate', 0, ['maxNewTokens' => $maxNewTokens]);
        $sampler = $this->config->sampler($temperature, $topK, $topP, $seed);
        if (!$sampler->isGreedy() && ($numBeams ?? 1) !== 1) {
            throw new ArgumentException(
                'generate: numBeams must be 1 with temperature, topK or topP, which ask for sampling',
            );
        }
        $search = $this->config->beamSearch($sampler->isGreedy() ? $numBeams : 1, $lengthPenalty, $earlyStopping);
        $processor = $this->config->processor(
            $repetitionPenalty,
            $noRepeatNgramSize,
            $minLength,
            $minNewTokens,
            $forcedBosTokenId,
            $forcedEosTokenId,
        );
        $generation = $this->start($this->encode($prompt), $maxNewTokens, $processor);
        $decoder = new StreamingDecoder($this->tokenizer, $generation->prompt, [
            ...((array) $stop),
            ...$this->config->stops,
        ]);
        return self::pieces($generation, $search ?? $sampler, $decoder);
    }

    /**
     * @param string|list<array{role: string, content: string}> $prompt
     * @return list<int>
     */
    private function encode(string|array $prompt): array
    {
        $spec = $this->model->spec;
        // A decoder that reads the prompt itself needs room for a token after it.
        [$context, $most] = [($spec->encoder ?? $spec)->maxTokens, $spec->encoder->maxTokens ?? ($spec->maxTokens - 1)];
        // A template writes the special tokens itself.
        $text = is_string($prompt) ? $prompt : $this->tokenizer->applyChatTemplate($prompt, addGenerationPrompt: true);
        $ids = $this->tokenizer->encode($text, addSpecialTokens: is_string($prompt), maxLength: $most + 1);
        return match (true) {
            count($ids) > $most => throw new ArgumentException(
                "generate: the prompt fills the model's context of {$context} tokens; shorten it, or give it in parts",
            ),
            $ids !== [] => $ids,
            $this->config->startIds !== [] => $this->config->startIds,
            default => throw new ArgumentException('generate: the prompt is empty'),
        };
    }

    /** @param list<int> $ids the prompt */
    private function start(array $ids, int $maxNewTokens, LogitsProcessor $processor): Generation
    {
        $source = $this->model->source(new Tokens(Tensor::from([$ids])));
        $first = $source === null ? $ids : $this->config->startIds;
        $count = min($maxNewTokens, $this->model->spec->maxTokens - count($first));
        $process = static function (Tensor $scores, array $ids) use ($processor, $first, $count): Tensor {
            /** @var list<int> $ids */
            $step = count($ids) - count($first);
            return $processor->apply($scores, $ids, $step, isLast: $step === ($count - 1));
        };
        return new Generation($this->model, $first, $count, $this->config->endIds, $process, $source);
    }

    /** @return Generator<int, string> */
    private static function pieces(
        Generation $generation,
        BeamSearch|Sampler $search,
        StreamingDecoder $decoder,
    ): Generator {
        $ids = $search instanceof Sampler
            ? $generation->sample($search)
            : $search->run($generation, $decoder->wouldStop(...));
        foreach ($ids as $id) {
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
