<?php

declare(strict_types=1);

namespace Talario\Internal\Pretrained\Text;

use Talario\Exception\FileException;
use Talario\Internal\Grammars;
use Talario\Internal\Handle;
use Talario\Internal\Pretrained\Repository;
use Talario\Internal\Published;
use Talario\Internal\Support\Memory;

/**
 * A repository's tokenizer: tokenizer.json or its older forms, with the settings of tokenizer_config.json; or that of
 * a GGUF file.
 *
 * @internal
 */
final class Vocabulary
{
    // @mago-format-ignore-next
    /**
     * Keys that change no result: they concern padding, training or slow tokenizers, or repeat tokenizer.json.
     * `TokenizerClass` reads some of them, for the classes that use them.
     */
    private const HARMLESS = [
        'add_bos_token', 'add_eos_token', 'add_prefix_space', 'backend', 'chat_template', 'do_basic_tokenize',
        'do_lower_case', 'errors', 'extra_ids', 'fast_tokenizer', 'from_slow', 'full_tokenizer_file', 'is_local',
        'keep_accents', 'legacy', 'local_files_only', 'max_length', 'merges_file', 'never_split', 'pad_to_multiple_of',
        'pad_token_type_id', 'padding', 'padding_side', 'processor_class', 'remove_space', 'return_attention_mask',
        'return_tensors', 'sp_model_kwargs', 'spaces_between_special_tokens', 'special_tokens_map_file',
        'split_by_punct', 'stride', 'strip_accents', 'tokenize_chinese_chars', 'tokenizer_file', 'trim_offsets',
        'truncation', 'truncation_strategy', 'trust_remote_code', 'use_default_system_prompt', 'use_fast', 'vocab_file',
        'vocab_size', 'vocab_type', 'add_special_tokens', 'bos_token_id', 'eos_token_id', 'pad_token_id',
        'unk_token_id', 'cache_dir', 'revision', 'device_map', 'torch_dtype', 'model_type', 'max_seq_length',
        'response_schema', 'return_special_tokens_mask', 'return_token_type_ids', 'tokenizer_type',
        'language',
    ];

    /** What transformers' `clean_up_tokenization_spaces` replaces, in this order. */
    private const CLEANUP = [
        ' .' => '.',
        ' ?' => '?',
        ' !' => '!',
        ' ,' => ',',
        " ' " => "'",
        " n't" => "n't",
        " 'm" => "'m",
        " 's" => "'s",
        " 've" => "'ve",
        " 're" => "'re",
    ];

    /** @var array<string, string> The special tokens by role, such as `bos_token`. */
    public readonly array $roles;

    /** Whether decoding removes the spaces before punctuation. */
    public readonly bool $cleansUp;

    private readonly Handle $native;
    private readonly bool $hasSegments;
    private readonly float $maxLength;

    /**
     * @param bool $lowercase whether texts are lowercased first, whatever the tokenizer does
     * @param bool $decodesOnly whether no text will be encoded, so that the files need not say how one is framed
     */
    public function __construct(Repository $repository, bool $lowercase = false, bool $decodesOnly = false)
    {
        if ($repository->gguf !== null) {
            [$this->native, $this->roles] = $repository->gguf->tokenizer();
            [$this->hasSegments, $this->maxLength, $this->cleansUp] = [false, INF, false];
            return;
        }
        $json = $repository->text('tokenizer.json');
        $config = $repository->config('tokenizer_config.json', false);
        $class = new TokenizerClass($config, $repository->config('config.json', false), $json !== null);
        [$source, $merges] = $json === null
            ? self::olderFiles($repository, $class->olderFiles($decodesOnly))
            : [$json, null];
        $tokens = new AddedTokens($repository, $config, $class->defaultTokens());
        $settings = [
            'class' => $class->settings($tokens->roles),
            'lowercase' => $lowercase,
            'added' => $tokens->added,
            'fallbacks' => $tokens->fallbacks,
            'split_special_tokens' => $config->flag('split_special_tokens'),
            'truncates_left' => $config->has('truncation_side')
                ? $config->choice('truncation_side', ['right' => false, 'left' => true])
                : null,
        ];
        [$this->roles, $this->hasSegments] = [$tokens->roles, $class->hasSegments()];
        $this->maxLength = $config->float('model_max_length', $config->float('max_len', INF));
        $cleansUp = $config->flag('clean_up_tokenization_spaces');
        $config->expect(['fix_mistral_regex' => false, 'predict_timestamps' => false]);
        $config->refuseOthers(self::HARMLESS);
        $this->native = Published::tokenizer(
            $source,
            $json !== null,
            json_encode($settings, JSON_THROW_ON_ERROR),
            $merges,
        );
        // A byte-pair encoding keeps the spaces of its text, so transformers leaves them.
        $this->cleansUp = $cleansUp && Published::algorithm($this->native) !== 'BPE';
    }

    /** The most tokens that a text keeps, given how many the model has room for. */
    public function limit(int $room): int
    {
        return (int) min($room, $this->maxLength);
    }

    /** How many of a text's first tokens belong to this prefix. They include an opening token such as [CLS]. */
    public function prefixLength(string $prefix, int $limit): int
    {
        $ids = $prefix === '' ? [] : $this->encode($prefix, true, $limit);
        return count($ids) - (int) in_array(end($ids), $this->specialTokens(), true);
    }

    /** @return array<array-key, int> the id of each special token */
    public function specialTokens(): array
    {
        return Published::specialTokens($this->native);
    }

    /** @return list<string> the tokens that are matched whole, special or not */
    public function addedTokens(): array
    {
        return Published::addedTokens($this->native);
    }

    /** Starts a text that must follow a grammar. */
    public function matcher(string $grammar): Handle
    {
        return Grammars::matcher($this->native, $grammar);
    }

    /** @return list<int> */
    public function encode(string $text, bool $addSpecialTokens, ?int $limit): array
    {
        return Published::encode($this->native, $text, $addSpecialTokens, $limit);
    }

    /** All of a text's tokens with their byte offsets, and without special tokens around them. */
    public function tokenize(string $text): TokenizedText
    {
        return new TokenizedText(...Published::locate($this->native, $text));
    }

    /** The special tokens that go around a text, or around a pair of texts. */
    public function template(bool $isPair): TokenTemplate
    {
        [$ids, $segments] = Published::frame($this->native, $isPair);
        return new TokenTemplate($ids, $isPair && $this->hasSegments ? $segments : null);
    }

    /** Whether words are split as BERT splits them: at spaces, at punctuation and around each Chinese character. */
    public function isWordPiece(): bool
    {
        return Published::algorithm($this->native) === 'WordPiece';
    }

    /** @param list<int> $ids */
    public function decode(array $ids, bool $skipSpecialTokens): string
    {
        $text = Published::decode($this->native, $ids, $skipSpecialTokens);
        if (!$this->cleansUp) {
            return $text;
        }
        Memory::expect(2 * strlen($text), 'the decoded text');
        return str_replace(array_keys(self::CLEANUP), array_values(self::CLEANUP), $text);
    }

    /**
     * @param array<array-key, mixed> $texts
     * @param ?string $first a text that makes a pair with each
     */
    public function batch(array $texts, int $limit, ?string $first = null): Tokens
    {
        [$ids, $segments, $padding] = Published::batch($this->native, Texts::expect($texts), $limit, $first);
        return new Tokens($ids, $first !== null && $this->hasSegments ? $segments : null, $padding);
    }

    /**
     * @param list<string> $files
     * @return array{string, ?string} the vocabulary, and the merges if it has any
     */
    private static function olderFiles(Repository $repository, array $files): array
    {
        $texts = array_values(array_filter(array_map($repository->text(...), $files), is_string(...)));
        if ($files === [] || count($texts) < count($files)) {
            $missing = $files === [] ? 'no tokenizer.json' : 'neither tokenizer.json nor ' . implode(' and ', $files);
            throw new FileException(
                "it has {$missing}; AutoTokenizer.save_pretrained() in Python writes tokenizer.json",
            );
        }
        return [$texts[0], $texts[1] ?? null];
    }
}
