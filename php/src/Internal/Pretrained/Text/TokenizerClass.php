<?php

declare(strict_types=1);

namespace Talario\Internal\Pretrained\Text;

use Talario\Internal\Pretrained\Config;

/**
 * The defaults and settings of a tokenizer class of transformers, which override tokenizer.json.
 *
 * @internal
 * @mago-expect lint:cyclomatic-complexity Each setting is a branch or two.
 */
final class TokenizerClass
{
    // @mago-format-ignore-next
    /** The kind of each supported class. The key is its `model_type`, or its name in lower case without `Tokenizer`. */
    private const KINDS = [
        'bert' => 'bert', 'convbert' => 'bert', 'electra' => 'bert', 'mobilebert' => 'bert', 'squeezebert' => 'bert',
        'distilbert' => 'distilbert', 'mpnet' => 'mpnet', 'gpt2' => 'gpt2', 'llama' => 'llama', 'bart' => 'roberta',
        'longformer' => 'roberta', 'roberta' => 'roberta', 'codegen' => 'byteLevel', 'deberta' => 'byteLevel',
        'gptneox' => 'byteLevel', 'whisper' => 'byteLevel', 't5' => 'unigram', 'xlmroberta' => 'unigram',
        'camembert' => 'sentencePiece', 'codellama' => 'sentencePiece', 'debertav2' => 'sentencePiece',
        'albert' => 'plain', 'bloom' => 'plain', 'clip' => 'plain', 'cohere' => 'plain', 'gemma' => 'plain',
        'pretrained' => 'plain', 'qwen2' => 'plain', 'tokenizersbackend' => 'plain',
    ];

    private const BERT_TOKENS = [
        'unk_token' => '[UNK]',
        'cls_token' => '[CLS]',
        'sep_token' => '[SEP]',
        'pad_token' => '[PAD]',
        'mask_token' => '[MASK]',
    ];

    private const ROBERTA_TOKENS = [
        'bos_token' => '<s>',
        'eos_token' => '</s>',
        'unk_token' => '<unk>',
        'sep_token' => '</s>',
        'pad_token' => '<pad>',
        'cls_token' => '<s>',
        'mask_token' => '<mask>',
    ];

    /** The default special tokens of each kind. */
    private const TOKENS = [
        'bert' => self::BERT_TOKENS,
        'distilbert' => self::BERT_TOKENS,
        'roberta' => self::ROBERTA_TOKENS,
        'gpt2' => ['unk_token' => '<|endoftext|>', 'bos_token' => '<|endoftext|>', 'eos_token' => '<|endoftext|>'],
        'llama' => ['unk_token' => '<unk>', 'bos_token' => '<s>', 'eos_token' => '</s>'],
    ];

    private readonly string $kind;

    public function __construct(
        private readonly Config $config,
        Config $model,
        private readonly bool $hasJson,
    ) {
        $key = static fn(string $name): string => strtolower((string) preg_replace(
            '/Tokenizer(Fast)?$|[-_]/D',
            '',
            $name,
        ));
        $named = $config->has('tokenizer_class') ? $config : $model;
        $this->kind = $named->has('tokenizer_class')
            ? self::KINDS[$key($named->string('tokenizer_class'))] ?? throw $named->unsupported(
                'tokenizer_class',
                'if tokenizer.json describes it fully, set it to PreTrainedTokenizerFast',
            )
            : self::KINDS[$key($model->string('model_type', $hasJson ? '' : 'bert'))] ?? 'plain';
    }

    /** @return list<string> the older files that can replace tokenizer.json: a vocabulary, and then any merges */
    public function olderFiles(bool $decodesOnly): array
    {
        return match ($this->kind) {
            'bert', 'distilbert' => ['vocab.txt'],
            'gpt2', 'roberta' => ['vocab.json', 'merges.txt'],
            'byteLevel' => $decodesOnly ? ['vocab.json', 'merges.txt'] : [],
            default => [],
        };
    }

    /** @return array<string, string> by role */
    public function defaultTokens(): array
    {
        return self::TOKENS[$this->kind] ?? [];
    }

    /** Whether the model is told which text of a pair each token belongs to. */
    public function hasSegments(): bool
    {
        return $this->config->has('model_input_names')
            ? in_array('token_type_ids', $this->config->each('model_input_names', ''), true)
            : $this->kind === 'bert';
    }

    /**
     * @param array<string, string> $tokens the special tokens by role
     * @return ?array<string, mixed> overrides for the native tokenizer, or null if there are none
     */
    public function settings(array $tokens): ?array
    {
        $config = $this->config;
        if ($this->kind === 'sentencePiece' || $this->kind === 'unigram') {
            $config->expect(['add_prefix_space' => true, 'do_lower_case' => false]);
        }
        return match ($this->kind) {
            'bert', 'distilbert', 'mpnet' => ['word_piece' => [
                'lowercase' => $config->flag('do_lower_case', true),
                'strip_accents' => $config->flag('strip_accents', $config->flag('do_lower_case', true)),
                'split_chinese' => $config->flag('tokenize_chinese_chars', true),
                'unknown' => $tokens['unk_token'] ?? '[UNK]',
                'frame' => $this->isBert() ? [$tokens['cls_token'] ?? '[CLS]', $tokens['sep_token'] ?? '[SEP]'] : null,
            ]],
            'gpt2', 'byteLevel' => ['byte_level' => ['add_prefix_space' => $config->flag('add_prefix_space')]],
            'roberta' => ['byte_level' => [
                'add_prefix_space' => $config->flag('add_prefix_space'),
                'frame' => $this->hasJson ? null : [$tokens['cls_token'] ?? '<s>', $tokens['sep_token'] ?? '</s>'],
            ]],
            'unigram' => ['unigram' => (object) []],
            'llama' => $config->has('legacy') || $config->has('add_prefix_space')
                ? ['metaspace' => ['prepend_scheme' => match (true) {
                    !$config->flag('add_prefix_space', true) => 'never',
                    $config->flag('legacy') => 'always',
                    default => 'first',
                }]]
                : null,
            default => null,
        };
    }

    private function isBert(): bool
    {
        return $this->kind === 'bert' || $this->kind === 'distilbert';
    }
}
