<?php

declare(strict_types=1);

namespace Talario\Internal\Pretrained;

use Talario\Exception\FileException;
use Talario\Internal\Architectures\Tokens;
use Talario\Internal\Handle;
use Talario\Internal\Published;

/**
 * A repository's tokenizer, with what its other files say of it.
 *
 * @internal
 */
final class Vocabulary
{
    private const WORD_PIECE_TOKENS = [
        'unk_token' => '[UNK]',
        'cls_token' => '[CLS]',
        'sep_token' => '[SEP]',
        'pad_token' => '[PAD]',
        'mask_token' => '[MASK]',
    ];

    public readonly Handle $native;
    public readonly Config $config;

    public function __construct(Repository $repository)
    {
        $json = $repository->text('tokenizer.json');
        $pieces = $json === null ? $repository->text('vocab.txt') : null;
        if ($json === null && $pieces === null) {
            throw new FileException(
                'it has neither tokenizer.json nor vocab.txt; AutoTokenizer.save_pretrained() in Python writes the first',
            );
        }
        $this->config = $repository->config('tokenizer_config.json', false);
        $this->native = $pieces === null ? Published::tokenizer($json) : $this->wordPieces($pieces);
    }

    /** One that has a role, such as `bos_token`. */
    public function token(string $role): ?string
    {
        return match (get_debug_type($this->config->raw($role))) {
            'null' => null,
            'array' => $this->config->part($role)->string('content'),
            default => $this->config->string($role),
        };
    }

    /** The most tokens that a text keeps, if the model has room for so many. */
    public function limit(int $room): int
    {
        return (int) min($room, $this->config->float('model_max_length', INF));
    }

    /**
     * @param array<array-key, mixed> $texts
     * @param ?string $first a text that makes a pair with each
     */
    public function tokens(array $texts, int $limit, ?string $first = null): Tokens
    {
        [$ids, $segments, $isPadded] = Published::batch($this->native, Texts::expect($texts), $limit, $first);
        return new Tokens($ids, $first === null ? null : $segments, $isPadded);
    }

    private function wordPieces(string $vocabulary): Handle
    {
        $roles = self::WORD_PIECE_TOKENS;
        $special = array_map(
            fn(string $role, string $usual): string => $this->token($role) ?? $usual,
            array_keys($roles),
            $roles,
        );
        $lowercase = $this->config->flag('do_lower_case', true);
        [$stripsAccents, $splitsChinese] = [
            $this->config->flag('strip_accents', $lowercase),
            $this->config->flag('tokenize_chinese_chars', true),
        ];
        return Published::wordPieces($vocabulary, $special, $lowercase, $stripsAccents, $splitsChinese);
    }
}
