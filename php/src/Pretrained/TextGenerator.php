<?php

declare(strict_types=1);

namespace Talario\Pretrained;

use Generator;
use SplFileInfo;
use Talario\Exception\ArgumentException;
use Talario\Internal\Pretrained\Chat\Reply;
use Talario\Internal\Pretrained\Chat\Request;
use Talario\Internal\Pretrained\Chat\SchemaGrammar;
use Talario\Internal\Pretrained\Family;
use Talario\Internal\Pretrained\FineTuning;
use Talario\Internal\Pretrained\Lora\Adapter;
use Talario\Internal\Pretrained\Lora\AdapterFolder;
use Talario\Internal\Pretrained\Lora\AssistantLogits;
use Talario\Internal\Pretrained\Lora\AssistantTurns;
use Talario\Internal\Pretrained\Lora\BaseModel;
use Talario\Internal\Pretrained\Lora\SequenceBatches;
use Talario\Internal\Pretrained\Quantization;
use Talario\Internal\Pretrained\Repository;
use Talario\Internal\Pretrained\TaskInputs;
use Talario\Internal\Pretrained\Text\ContextPool;
use Talario\Internal\Pretrained\Text\Generation;
use Talario\Internal\Pretrained\Text\GenerationConfig;
use Talario\Internal\Pretrained\Text\LogitsProcessor;
use Talario\Internal\Pretrained\Text\Sampler;
use Talario\Internal\Pretrained\Text\StreamingDecoder;
use Talario\Internal\Pretrained\Text\TextFamily;
use Talario\Internal\Pretrained\Text\Tokens;
use Talario\Internal\Pretrained\Text\TransformerModel;
use Talario\Internal\Support\Check;
use Talario\Internal\Support\DefaultDevice;
use Talario\Internal\Support\TypeCheck;
use Talario\Tensor;
use Talario\Training\History;

/**
 * Continues a text or a conversation with a published language model. An encoder-decoder model, such as T5 or BART,
 * reads the prompt and writes a new text: a summary, a translation or an answer.
 *
 * @mago-expect lint:excessive-parameter-list(2) They are the arguments of transformers' generate(), given by name.
 * @mago-expect lint:cyclomatic-complexity Most arguments are optional.
 */
final class TextGenerator
{
    private readonly Tokenizer $tokenizer;
    private readonly GenerationConfig $config;
    private readonly BaseModel $base;
    private readonly ContextPool $contexts;
    private ?Adapter $adapter = null;

    /** The base model with the adapter. It is replaced and never changed, so clones and open streams keep theirs. */
    private TransformerModel $model;

    private function __construct(Repository $repository, string $name)
    {
        $family = Family::find($repository, TextFamily::GENERATORS);
        $this->config = new GenerationConfig($repository, $family->spec, $family->generationDefaults());
        $this->tokenizer = Tokenizer::of($repository);
        $loader = $family->loader(keepsHalf: true);
        $this->model = (new TransformerModel($family->spec, $loader))->eval();
        $this->base = new BaseModel($this->model, $loader->linears(), $name);
        $this->contexts = new ContextPool();
    }

    /**
     * @param string|SplFileInfo $repoOrFolder or a GGUF file
     * @param ?string $revision a branch, a tag or a commit on the hub
     * @param ?string $file a GGUF file in the repository or the folder
     * @param ?string $quantize 'q8' or 'q4' rounds the matrices of safetensors to 8 or 4 bits as they are read
     * @param string|SplFileInfo|null $adapter the folder or the repository of a LoRA adapter in PEFT's format
     */
    public static function load(
        string|SplFileInfo $repoOrFolder,
        ?string $revision = null,
        ?string $file = null,
        ?string $quantize = null,
        string|SplFileInfo|null $adapter = null,
    ): self {
        $build = static fn(Repository $files): self => new self($files, (string) $repoOrFolder);
        $quantization = Quantization::of($quantize, Quantization::cases());
        $generator = Repository::load((string) $repoOrFolder, $revision, $build, $file, $quantization);
        if ($adapter !== null) {
            $generator->adopt(AdapterFolder::load((string) $adapter, $generator->base));
        }
        return $generator;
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
     * @param string|iterable<array<string, mixed>> $prompt a text, or messages for the chat template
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
     * @param ?bool $enableThinking tells the chat template whether the model is to reason before it answers
     * @throws ArgumentException if the tokens run out while the model reasons
     */
    public function generate(
        string|iterable $prompt,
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
        ?bool $enableThinking = null,
    ): string {
        // @mago-expect analysis:too-few-arguments stream() has all of these parameters.
        return Reply::whole($this->stream(...get_defined_vars()))->text;
    }

    /**
     * The same text in pieces of whole characters, as it is generated. Beam search has no text until it is done.
     * Afterwards, the generator's `getReturn()` has what `complete()` gives, whose other arguments it takes too.
     *
     * @param string|iterable<array<string, mixed>> $prompt
     * @param string|list<string> $stop
     * @param iterable<array<string, mixed>|object> $tools
     * @param array<array-key, mixed>|object|string|null $schema
     * @return Generator<int, string, mixed, Completion>
     */
    public function stream(
        string|iterable $prompt,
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
        iterable $tools = [],
        string $toolChoice = 'auto',
        array|object|string|null $schema = null,
        ?bool $enableThinking = null,
    ): Generator {
        Check::atLeast('generate', 0, ['maxNewTokens' => $maxNewTokens]);
        $sampler = $this->config->sampler($temperature, $topK, $topP, $seed);
        $request = new Request($this->tokenizer, $prompt, (array) $stop, $tools, $toolChoice, $schema, $enableThinking);
        $search = $this->config->beamSearch(
            self::beams($numBeams, $sampler, $request->isConstrained()),
            $lengthPenalty,
            $earlyStopping,
        );
        $processor = $this->config->processor(
            $repetitionPenalty,
            $noRepeatNgramSize,
            $minLength,
            $minNewTokens,
            $forcedBosTokenId,
            $forcedEosTokenId,
        );
        return $this->start($request, $maxNewTokens, $processor)->stream($search ?? $sampler);
    }

    /**
     * What `generate()` gives for each prompt, under the prompts' keys. A batch's tokens are computed together, so that
     * the weights are read once for all of them. Beam search and encoder-decoders take one prompt at a time.
     *
     * @param iterable<string|iterable<array<string, mixed>>> $prompts
     * @param string|list<string> $stop
     * @return array<array-key, string>
     */
    public function generateBatch(
        iterable $prompts,
        int $maxNewTokens = 256,
        ?float $temperature = null,
        ?int $topK = null,
        ?float $topP = null,
        ?int $seed = null,
        string|array $stop = [],
        ?int $numBeams = null,
        ?float $repetitionPenalty = null,
        int $batchSize = 16,
        ?bool $enableThinking = null,
    ): array {
        Check::atLeast('generateBatch', 0, ['maxNewTokens' => $maxNewTokens]);
        Check::atLeast('generateBatch', 1, ['batchSize' => $batchSize]);
        $sampler = fn(): Sampler => $this->config->sampler($temperature, $topK, $topP, $seed);
        // This sampler draws no seed, so that the prompts get those of single calls.
        $beams = self::beams($numBeams, $this->config->sampler($temperature, $topK, $topP, 0), false);
        [$search, $processor] = [
            $this->config->beamSearch($beams, null, null),
            $this->config->processor($repetitionPenalty),
        ];
        [$requests, $texts] = [[], []];
        /** @var mixed $prompt */
        foreach (TaskInputs::keyed($prompts) as $key => $prompt) {
            try {
                $prompt = is_iterable($prompt) ? $prompt : TypeCheck::like($prompt, '', 'it');
                $requests[$key] = new Request(
                    $this->tokenizer,
                    $prompt,
                    (array) $stop,
                    enableThinking: $enableThinking,
                );
                // A bad prompt is refused before any time is spent on the others.
                $this->encode($requests[$key]);
            } catch (ArgumentException $error) {
                throw new ArgumentException("generateBatch: prompt '{$key}': {$error->getMessage()}", previous: $error);
            }
        }
        // A batch's cache is large, so it does not outlive the call.
        $contexts = new ContextPool();
        $start = fn(Request $request): Reply => $this->start($request, $maxNewTokens, $processor, $contexts);
        $isSingle = $search !== null || $this->model->spec->encoder !== null;
        foreach (array_chunk($requests, $isSingle ? 1 : max(1, $batchSize), true) as $batch) {
            /** @var non-empty-list<Reply> $replies */
            $replies = array_map($start, array_values($batch));
            $search === null
                ? Reply::together($replies, array_map($sampler, $replies))
                : Reply::whole($replies[0]->parts($search));
            foreach (array_keys($batch) as $at => $key) {
                $texts[$key] = $replies[$at]->expectText("generateBatch: prompt '{$key}'");
            }
        }
        return $texts;
    }

    /**
     * The reply with its tool calls, its token counts and why it ended. A call always names one of the tools, and its
     * arguments satisfy that tool's schema. The arguments from `$maxNewTokens` on are those of `generate()`.
     *
     * @param string|iterable<array<string, mixed>> $prompt
     * @param iterable<array<string, mixed>|object> $tools each with a name, a description, and a schema as parameters
     * @param string $toolChoice 'auto' lets the model choose between text and calls, and 'required' makes it call
     * @param array<array-key, mixed>|object|string|null $schema makes the text JSON, as in `generateJson()`
     * @param string|list<string> $stop
     */
    public function complete(
        string|iterable $prompt,
        iterable $tools = [],
        string $toolChoice = 'auto',
        array|object|string|null $schema = null,
        int $maxNewTokens = 256,
        ?float $temperature = null,
        ?int $topK = null,
        ?float $topP = null,
        ?int $seed = null,
        string|array $stop = [],
        ?float $repetitionPenalty = null,
        ?bool $enableThinking = null,
    ): Completion {
        $request = new Request($this->tokenizer, $prompt, (array) $stop, $tools, $toolChoice, $schema, $enableThinking);
        return Reply::whole($this->parts(
            $request,
            $maxNewTokens,
            $temperature,
            $topK,
            $topP,
            $seed,
            $repetitionPenalty,
        ));
    }

    /**
     * @internal What `complete()` gives, after its pieces as `Reply::parts()` gives them.
     * @return Generator<'reasoning'|'text', string, mixed, Completion>
     */
    public function parts(
        Request $request,
        int $maxNewTokens,
        ?float $temperature,
        ?int $topK,
        ?float $topP,
        ?int $seed,
        ?float $repetitionPenalty,
    ): Generator {
        Check::atLeast('generate', 0, ['maxNewTokens' => $maxNewTokens]);
        $sampler = $this->config->sampler($temperature, $topK, $topP, $seed);
        $search = $this->config->beamSearch(self::beams(null, $sampler, $request->isConstrained()), null, null);
        $reply = $this->start($request, $maxNewTokens, $this->config->processor($repetitionPenalty));
        return $reply->parts($search ?? $sampler);
    }

    /**
     * An answer that satisfies a JSON Schema. The model does not see the schema, so the prompt should say what is wanted.
     *
     * @param string|iterable<array<string, mixed>> $prompt
     * @param array<array-key, mixed>|object|string $schema of an object or an array; a string is JSON text
     * @return array<array-key, mixed>
     * @throws ArgumentException if a keyword cannot be enforced, or if the tokens run out
     */
    public function generateJson(
        string|iterable $prompt,
        array|object|string $schema,
        int $maxNewTokens = 1024,
        ?float $temperature = null,
        ?int $topK = null,
        ?float $topP = null,
        ?int $seed = null,
        ?float $repetitionPenalty = null,
    ): array {
        $reply = $this->complete(
            $prompt,
            schema: $schema,
            maxNewTokens: $maxNewTokens,
            temperature: $temperature,
            topK: $topK,
            topP: $topP,
            seed: $seed,
            repetitionPenalty: $repetitionPenalty,
        );
        if ($reply->finishReason === 'length') {
            $remedy = $reply->newTokens < $maxNewTokens
                ? "the model's context is full; shorten the prompt"
                : 'raise maxNewTokens';
            throw new ArgumentException(
                "generateJson: the answer is unfinished after {$reply->newTokens} tokens; {$remedy}, or bound the "
                . "schema's strings and arrays with maxLength and maxItems",
            );
        }
        return SchemaGrammar::value($reply->text);
    }

    /**
     * Trains a LoRA adapter on the assistant's turns: a new one, or the one that the model has. If it throws, the model
     * is as it was.
     *
     * @param iterable<iterable<mixed>> $conversations each a list of messages, or an array with `messages` and `tools`
     * @param ?int $loraRank 8 for a new adapter
     * @param ?float $loraAlpha the update is scaled by this over the rank; twice the rank for a new adapter
     * @param ?iterable<string> $targetModules such as 'q_proj'; every linear layer of the blocks for a new adapter
     * @param ?iterable<iterable<mixed>> $validation
     * @param ?string $checkpoint a file that the run is saved to, and resumed from if it is there
     * @param ?int $checkpointEvery how many steps lie between saves, if not an epoch
     * @param ?int $shards how many parts a batch is cut into, as for `Trainer::fit()`
     */
    public function fineTune(
        iterable $conversations,
        ?int $loraRank = null,
        ?float $loraAlpha = null,
        ?float $loraDropout = null,
        ?iterable $targetModules = null,
        int $epochs = 3,
        int $batchSize = 4,
        float $lr = 2e-4,
        ?iterable $validation = null,
        ?string $checkpoint = null,
        ?int $checkpointEvery = null,
        ?int $shards = null,
    ): History {
        $spec = $this->model->spec;
        if ($spec->encoder !== null) {
            throw new ArgumentException('fineTune: only a model without an encoder can learn from conversations');
        }
        $settings = [
            $loraRank,
            $loraAlpha,
            $loraDropout,
            $targetModules === null ? null : TaskInputs::keyed($targetModules),
        ];
        $turns = new AssistantTurns($this->tokenizer, $this->config->endIds, $spec->maxTokens);
        $train = $turns->sequences($conversations, 'conversation');
        $held = $validation === null ? null : $turns->sequences($validation, 'validation conversation');
        $tuning = new FineTuning(count($train), $epochs, $batchSize, $lr, shards: $shards);
        $adapter = $this->adapter?->continued($this->base, ...$settings) ?? DefaultDevice::with(
            $this->model->device(),
            fn(): Adapter => Adapter::create($this->base, ...$settings),
        );
        $history = DefaultDevice::with($this->model->device(), fn(): History => $tuning->adapt(
            new AssistantLogits($this->base, $adapter),
            new SequenceBatches($train, $batchSize, $spec->maxTokens),
            $held === null ? null : new SequenceBatches($held, $batchSize, $spec->maxTokens),
            $checkpoint,
            $checkpointEvery,
        ));
        $this->adopt($adapter->requiresGrad_(false));
        return $history;
    }

    /** Atomically writes the adapter as a folder that `load(adapter:)` and PEFT read. */
    public function saveAdapter(string|SplFileInfo $dir): void
    {
        $adapter = $this->adapter ?? throw new ArgumentException(
            'saveAdapter: the model has none; call fineTune() first',
        );
        AdapterFolder::save((string) $dir, $adapter, $this->base);
    }

    /** Sampling and constraints use one beam, whatever the repository says. */
    private static function beams(?int $numBeams, Sampler $sampler, bool $isConstrained): ?int
    {
        $cause = match (true) {
            !$sampler->isGreedy() => 'temperature, topK or topP, which ask for sampling',
            $isConstrained => 'tools or a schema',
            default => null,
        };
        if ($cause !== null && ($numBeams ?? 1) !== 1) {
            throw new ArgumentException("generate: numBeams must be 1 with {$cause}");
        }
        return $cause === null ? $numBeams : 1;
    }

    private function adopt(Adapter $adapter): void
    {
        [$this->model, $this->adapter] = [$this->base->with($adapter), $adapter];
    }

    /** @return list<int> */
    private function encode(Request $request): array
    {
        $spec = $this->model->spec;
        // A decoder that reads the prompt itself needs room for a token after it.
        [$context, $most] = [($spec->encoder ?? $spec)->maxTokens, $spec->encoder->maxTokens ?? ($spec->maxTokens - 1)];
        $ids = $request->encode($most + 1);
        return match (true) {
            count($ids) > $most => throw new ArgumentException(
                "generate: the prompt fills the model's context of {$context} tokens; shorten it, or give it in parts",
            ),
            $ids !== [] => $ids,
            $this->config->startIds !== [] => $this->config->startIds,
            default => throw new ArgumentException('generate: the prompt is empty'),
        };
    }

    private function start(
        Request $request,
        int $maxNewTokens,
        LogitsProcessor $processor,
        ?ContextPool $contexts = null,
    ): Reply {
        [$prompt, $constraint] = [$this->encode($request), $request->constraint($this->config->endIds)];
        $reasoning = $request->reasoning();
        $source = $this->model->source(new Tokens(Tensor::from([$prompt], device: $this->model->device())));
        $first = $source === null ? $prompt : $this->config->startIds;
        $count = min($maxNewTokens, $this->model->spec->maxTokens - count($first));
        $process = static function (Tensor $scores, array $ids) use (
            $processor,
            $constraint,
            $reasoning,
            $first,
            $count,
        ): Tensor {
            /** @var list<int> $ids */
            $step = count($ids) - count($first);
            $scores = $processor->apply($scores, $ids, $step, isLast: $step === ($count - 1));
            $new = array_slice($ids, count($first));
            $answer = $reasoning === null ? $new : $reasoning->answer($new);
            return $answer === null || $constraint === null ? $scores : $constraint->apply($scores, $answer);
        };
        $generation = new Generation(
            $this->model,
            $first,
            $count,
            $this->config->endIds,
            $process,
            $source,
            // A decoder's keys depend on its encoder's output, so no later call could use them.
            $source === null ? $contexts ?? $this->contexts : new ContextPool(),
        );
        $decoder = new StreamingDecoder($this->tokenizer, $first, [...$request->stops, ...$this->config->stops]);
        return new Reply($prompt, $generation, $decoder, $constraint, $request->format, $reasoning);
    }
}
