<?php

declare(strict_types=1);

namespace Talario\Internal\Pretrained;

use Talario\Exception\FileException;
use Talario\Internal\Pretrained\Text\GenerationConfig;

/**
 * A family of published models: how its config.json becomes a spec, and what its tensors are called.
 * docs/adding-a-model-family.md shows how to add one.
 *
 * @internal
 * @consistent-constructor
 * @template-covariant S of object
 */
abstract class Family
{
    /** @var string The start of its class names in transformers, as in `BertForSequenceClassification`. */
    public const ARCHITECTURE = '';

    /** @var string The prefix of the body's tensor names. A model that was saved without a head omits it. */
    protected const BASE = '';

    /** @var array<string, string> The prefixes that its tensors have inside a larger model, and what each stands for. */
    protected const WRAPPED = [];

    /** @var bool Whether it has an encoder and a decoder. */
    protected const IS_ENCODER_DECODER = false;

    /** @var array<string, string> Each part's tensor name, without `.weight` or `.bias`. `|` separates alternatives. */
    protected const NAMES = [];

    /** @var bool Whether the weights of its linear layers are stored as [inputs, outputs]. */
    protected const IS_TRANSPOSED = false;

    /** @var list<string> The family's own keys of config.json that cannot change a result. */
    protected const HARMLESS = [];

    // @mago-format-ignore-next
    /** Keys that any config.json may have. Each is either harmless, or read by the task that it concerns. */
    protected const COMMON = [
        'architectures', 'attn_implementation', 'chunk_size_feed_forward', 'dtype', 'function_to_apply',
        'gradient_checkpointing', 'id2label', 'initializer_range', 'label2id', 'num_labels', 'output_past', 'prefix',
        'problem_type', 'return_dict', 'sbert_ce_default_activation_function', 'sentence_transformers',
        'talario_labels', 'task_specific_params', 'tf_legacy_loss', 'tie_encoder_decoder', 'tie_weights_',
        'tie_word_embeddings', 'tokenizer_class', 'torch_dtype', 'torchscript', 'transformers.js_config',
        'unsloth_fixed', 'use_bfloat16', 'xla_device', 'cls_token_id', 'eos_token_ids', 'mask_token_id', 'sep_token_id',
        'total_flos', 'unk_token_id', 'is_encoder_decoder',
    ];

    /** @var S */
    public readonly object $spec;

    protected function __construct(
        protected readonly Repository $repository,
    ) {
        $config = $repository->config();
        $config->expect(['add_cross_attention' => false]);
        if (!static::IS_ENCODER_DECODER) {
            $config->expect(['is_encoder_decoder' => false]);
        }
        $this->spec = $this->spec($config);
        $config->refuseOthers([...self::COMMON, ...GenerationConfig::keys(), ...static::HARMLESS]);
        if ($repository->text('adapter_config.json') !== null) {
            throw new FileException('adapter_config.json is not supported; merge the adapter into the weights');
        }
    }

    /**
     * The repository's family, by its `model_type`.
     *
     * @template F of self
     * @param array<string, class-string<F>> $supported
     * @return F
     */
    public static function find(Repository $repository, array $supported): self
    {
        $config = $repository->config();
        // timm's own files have no model_type. transformers gives them the type timm_wrapper.
        $family = $config->choice('model_type', $supported, $config->has('architecture') ? 'timm_wrapper' : null);
        return new $family($repository);
    }

    /** @param bool $keepsHalf whether 16-bit matrices stay 16-bit. That saves memory, but they cannot be trained. */
    public function loader(bool $keepsHalf = false): Loader
    {
        $weights = $this->repository->gguf?->weights() ?? $this->weights();
        return new Loader($weights, static::NAMES, static::IS_TRANSPOSED, $keepsHalf, $this->repository->quantization);
    }

    /** @return S */
    abstract protected function spec(Config $config): object;

    private function weights(): PublishedTensors
    {
        $formats = $this->repository->quantization?->formatsByEnding(
            static::NAMES,
            static::BASE,
            static::IS_TRANSPOSED,
        );
        if ($formats === []) {
            throw new FileException('quantize is not supported for it, as it is not a transformer');
        }
        $tensors = $this->repository->tensors(formats: $formats ?? []);
        $unwrap = static fn(int|string $name): string => strtr("{$name}", static::WRAPPED);
        return new PublishedTensors(array_combine(array_map($unwrap, array_keys($tensors)), $tensors), static::BASE);
    }
}
